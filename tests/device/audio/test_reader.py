import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roomtone_device.audio import reader
from roomtone_device.audio.frames import read_frames
from roomtone_device.errors import RoomtoneError
from tests.support.audio_examples import (
    DURATION_SECONDS,
    FORMATS,
    decode_file,
    encode_example,
    read_all_samples,
)
from tests.support.audio_files import (
    TONE_SAMPLE_RATE,
    encode_wav,
    identify_tone_second,
    make_stepped_tone,
    write_test_file,
)


@pytest.mark.parametrize("name", FORMATS)
def test_all_formats_preserve_level_duration_and_offsets(name, tmp_path):
    path = write_test_file(tmp_path / "misnamed.TXT", encode_example(name))
    _, seconds, damage = decode_file(path)
    assert (seconds, damage) == (pytest.approx(DURATION_SECONDS, abs=0.15), "")
    assert read_all_samples(path).std() == pytest.approx(
        make_stepped_tone(DURATION_SECONDS).std(), rel=0.07
    )
    assert identify_tone_second(read_all_samples(path, 12.4)) == 12
    assert not len(read_all_samples(path, 100))


@pytest.mark.parametrize("name", sorted({*FORMATS, "amr"} - {"m4a"}))
def test_truncated_file_is_decoded_up_to_the_truncation(name, tmp_path):
    content = encode_example(name)
    _, seconds, damage = decode_file(
        write_test_file(tmp_path / "truncated", content[: len(content) // 2 + 7])
    )
    assert seconds == pytest.approx(DURATION_SECONDS / 2, abs=1.2)
    assert damage


@pytest.mark.parametrize("make_bytes", [bytes, np.random.default_rng(0).bytes])
@pytest.mark.parametrize("name", ["mp3", "flac", "vorbis", "opus", "m4a", "wma", "amr"])
def test_samples_after_corruption_keep_their_offsets(name, make_bytes, tmp_path):
    content = bytearray(encode_example(name))
    offset, size = len(content) * 3 // 10, len(content) // 5
    content[offset : offset + size] = make_bytes(size)
    frames, seconds, damage = decode_file(path := write_test_file(tmp_path / "corrupt", content))
    assert seconds == pytest.approx(DURATION_SECONDS, abs=0.3)
    assert 3.5 < DURATION_SECONDS - sum(frame.seconds for frame in frames) < 6
    assert frames[-1].start + frames[-1].seconds == pytest.approx(seconds)
    assert "audio is corrupt" in damage
    if name != "amr":
        assert identify_tone_second(read_all_samples(path)[int(16.4 * TONE_SAMPLE_RATE) :]) == 16
        assert identify_tone_second(read_all_samples(path, 16.4)) == 16


def test_short_gap_does_not_split_the_frame(tmp_path):
    content = bytearray(encode_example("mp3"))
    content[50_000:54_000] = bytes(4000)
    [frame], seconds, damage = decode_file(write_test_file(tmp_path / "corrupt", content))
    assert frame.seconds == seconds == DURATION_SECONDS
    assert "0.5 s" in damage


def test_reading_stops_at_max_hours_with_a_warning(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(reader, "MAX_HOURS", 1 / 3600)
    [frame] = read_frames(
        write_test_file(tmp_path / "a.wav", encode_wav(make_stepped_tone(DURATION_SECONDS)))
    )
    assert frame.seconds < DURATION_SECONDS
    assert "Split the file" in caplog.text


@settings(max_examples=120)
@given(
    name=st.sampled_from([*FORMATS, "amr"]),
    edits=st.lists(st.tuples(st.integers(0, 300) | st.integers(0, 20_000), st.binary(max_size=8))),
)
def test_random_corruption_gives_finite_frames_or_an_error(name, edits, tmp_path_factory):
    content = bytearray(encode_example(name)[:20_000])
    for offset, replacement in edits:
        content[offset : offset + len(replacement)] = replacement
    try:
        frames = decode_file(write_test_file(tmp_path_factory.getbasetemp() / "corrupt", content))[
            0
        ]
    except RoomtoneError:
        return
    assert all(np.isfinite(frame.statistics).all() for frame in frames)
