import numpy as np
import pytest

from roomtone_device.features.frame import SAMPLE_RATE
from roomtone_device.features.framer import compute_frame
from roomtone_device.features.speech_muting import mute_speech
from tests.support.speech import SPOKEN_SAMPLES, make_spoken_minute


@pytest.mark.parametrize("gain", [0.1, 1, 3])
def test_mask_marks_the_spoken_seconds_at_any_gain(gain):
    mask = compute_frame(make_spoken_minute() * np.float32(gain)).speech_mask
    seconds = {second for second in range(60) if mask >> second & 1}
    assert seconds <= set(range(19, 41))
    assert len(seconds) >= 16


@pytest.mark.parametrize("sample_count", [1600, 1759, 16_000, 20_001, 960_000])
@pytest.mark.parametrize("level", [0, 0.001, 0.3])
def test_steady_noise_is_measured_and_has_no_speech(sample_count, level):
    samples = level * np.random.default_rng(1).standard_normal(sample_count, np.float32)
    assert compute_frame(samples).speech_mask == 0
    assert len(mute_speech(samples)) == sample_count


def test_muting_zeroes_speech_and_keeps_other_samples():
    samples = make_spoken_minute()
    muted = mute_speech(samples)
    assert not muted[SPOKEN_SAMPLES].any()
    for kept in (
        slice(3 * SAMPLE_RATE, 16 * SAMPLE_RATE),
        slice(44 * SAMPLE_RATE, -3 * SAMPLE_RATE),
    ):
        assert np.array_equal(muted[kept], samples[kept])
