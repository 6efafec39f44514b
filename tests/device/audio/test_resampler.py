import struct

import av
import numpy as np
import pytest

from roomtone_device.audio.frames import read_frames
from roomtone_device.audio.resampler import MonoResampler
from tests.support.audio_examples import encode_example
from tests.support.audio_files import (
    TONE_SAMPLE_RATE,
    encode_audio,
    encode_wav,
    make_stepped_tone,
    write_test_file,
)


def test_silent_channel_and_dc_offset_do_not_change_the_level(tmp_path):
    channels = np.stack([make_stepped_tone(10) + 0.3, np.zeros(10 * TONE_SAMPLE_RATE, np.float32)])
    [altered_frame] = read_frames(
        write_test_file(tmp_path / "altered.wav", encode_audio(channels, channels=2))
    )
    [reference_frame] = read_frames(
        write_test_file(tmp_path / "reference.wav", encode_wav(make_stepped_tone(10)))
    )
    np.testing.assert_allclose(altered_frame["mean_db"], reference_frame["mean_db"], atol=0.05)


def test_non_finite_samples_give_finite_features(tmp_path):
    content = bytearray(encode_example("float"))
    offset = content.index(b"data") + 8 + 4000
    content[offset : offset + 12] = struct.pack("<3f", np.nan, np.inf, 1e38)
    [frame] = read_frames(write_test_file(tmp_path / "a.wav", content))
    assert np.isfinite(frame.statistics).all()


@pytest.mark.parametrize("sample_format", ["u8", "s16", "s32p", "flt", "dblp"])
def test_all_sample_formats_give_the_same_level(sample_format):
    source = av.AudioFrame.from_ndarray(np.stack([make_stepped_tone(1)] * 2), "fltp", "stereo")
    source.sample_rate = TONE_SAMPLE_RATE
    resampler = MonoResampler()
    blocks = [
        resampler.push(frame)
        for rate in (44_100, TONE_SAMPLE_RATE, 8_000)
        for frame in av.AudioResampler(sample_format, "stereo", rate, frame_size=512).resample(
            source
        )
    ]
    samples = np.concatenate([*blocks, resampler.flush()])
    assert samples.dtype == np.float32
    assert len(samples) == pytest.approx(3 * TONE_SAMPLE_RATE, rel=0.04)
    assert samples.std() == pytest.approx(make_stepped_tone(1).std(), rel=0.01)
