import av
import numpy as np
import pytest

from roomtone_device.audio.frames import read_frames
from roomtone_device.audio.resampler import MonoResampler
from roomtone_device.features.framer import Framer
from tests.support.audio_examples import (
    DURATION_SECONDS,
    decode_file,
    encode_example,
    read_all_samples,
)
from tests.support.audio_files import (
    TONE_SAMPLE_RATE,
    encode_audio,
    encode_id3_tag,
    make_stepped_tone,
    write_test_file,
)


def decode_sequentially(path):
    resampler = MonoResampler()
    with av.open(str(path)) as container:
        return np.concatenate([*map(resampler.push, container.decode(audio=0)), resampler.flush()])


@pytest.mark.parametrize(
    "options",
    [
        {"rate": 44_100, "bit_rate": 64_000},
        {"rate": 48_000, "quality": 5, "channels": 2},
        {"rate": 11_025, "bit_rate": 8_000, "muxer_options": {"write_xing": "0"}},
    ],
    ids=["constant", "variable", "lowest"],
)
def test_segmented_decode_matches_sequential_decode(options, tmp_path):
    path = write_test_file(
        tmp_path / "a.mp3", encode_audio(make_stepped_tone(70), "mp3", "libmp3lame", **options)
    )
    expected, framer = decode_sequentially(path), Framer()
    np.testing.assert_allclose(
        read_all_samples(path)[10 : 69 * TONE_SAMPLE_RATE],
        expected[10 : 69 * TONE_SAMPLE_RATE],
        atol=1e-6,
    )
    np.testing.assert_allclose(
        read_all_samples(path, 61)[:TONE_SAMPLE_RATE],
        expected[61 * TONE_SAMPLE_RATE : 62 * TONE_SAMPLE_RATE],
        atol=1e-6,
    )
    frames = list(read_frames(path))
    assert [frame.start for frame in frames] == [0, 60]
    np.testing.assert_allclose(frames[0].statistics, framer.push(expected)[0].statistics, atol=1e-3)


def test_concatenated_mp3s_with_different_rates_and_tags_are_decoded(tmp_path):
    second_mp3 = encode_audio(
        make_stepped_tone(5),
        "mp3",
        "libmp3lame",
        22_050,
        channels=2,
        muxer_options={"id3v2_version": "0"},
    )
    tags = b"TAG".ljust(128, b"\0") + encode_id3_tag(APIC=encode_example("mp3")[5000:45_000])
    _, seconds, damage = decode_file(
        write_test_file(tmp_path / "a.mp3", encode_example("mp3") + tags + second_mp3)
    )
    assert (seconds, damage) == (pytest.approx(DURATION_SECONDS + 5, abs=0.2), "")
