import numpy as np
import pytest

from roomtone_device.features.fingerprint import decode_fingerprints
from roomtone_device.features.frame import FRAME_SAMPLES, SAMPLE_RATE
from roomtone_device.features.framer import compute_frame, compute_level_frame
from tests.support.speech import make_spoken_minute

TIME = np.arange(FRAME_SAMPLES) / SAMPLE_RATE


def make_background(seed=0):
    noise = np.random.default_rng(seed).normal(0, 1e-3, FRAME_SAMPLES)
    return np.float32(noise + 1e-3 * np.sin(2 * np.pi * 1230 * TIME))


def get_levels(samples):
    return decode_fingerprints(compute_frame(samples).fingerprint)[0]


def test_tone_and_noise_have_their_levels_in_dbfs():
    levels = get_levels(make_background())
    assert 40 + 10 * levels.argmax() == 1230
    # A Hann window leaves two thirds of a tone's power in its own bin.
    assert levels.max() == pytest.approx(10 * np.log10(1e-6 / 2 * 2 / 3), abs=0.5)
    assert np.median(levels) == pytest.approx(10 * np.log10(1e-6 / 800), abs=0.5)


def test_speech_leaves_no_trace():
    speech = make_spoken_minute()
    speech[: 20 * SAMPLE_RATE] = speech[40 * SAMPLE_RATE :] = 0
    assert speech.std() > 3e-3
    difference = get_levels(make_background() + speech) - get_levels(make_background(1))
    assert abs(difference.mean()) < 0.1 and difference.std() < 0.7  # As between two silent minutes.


def test_short_frame_has_none_and_both_frame_functions_agree():
    samples = make_background()
    assert compute_frame(samples[: 19 * SAMPLE_RATE]).fingerprint is None
    assert compute_level_frame(samples).fingerprint == compute_frame(samples).fingerprint
    assert np.array_equal(samples, make_background())
