import pytest

from tests.support.audio_examples import decode_file
from tests.support.audio_files import (
    encode_wav,
    make_stepped_tone,
    write_test_file,
)


@pytest.mark.parametrize("declared_length", [0, 32_000, 0xFFFF_FFFF])
def test_wav_with_stale_length_is_read_completely(declared_length, tmp_path):
    _, seconds, damage = decode_file(
        write_test_file(
            tmp_path / "a.wav", encode_wav(make_stepped_tone(5), declared_length=declared_length)
        )
    )
    assert seconds == 5
    assert damage


@pytest.mark.parametrize("trailer", [b"", bytes(9000), b"TAG".ljust(128, b"x")], ids=len)
def test_extra_chunks_and_trailers_are_not_decoded_as_samples(trailer, tmp_path):
    extra_chunks = [(b"junk", b"\x7f" * 9001)]
    for chunks_after in ([], extra_chunks):
        path = write_test_file(
            tmp_path / "a.wav",
            encode_wav(make_stepped_tone(5), chunks_before=extra_chunks, chunks_after=chunks_after)
            + trailer,
        )
        assert decode_file(path)[1:] == (5, "")
