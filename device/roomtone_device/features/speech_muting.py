"""Replaces speech with silence, using the speech detector with a bias toward muting."""

import numpy as np
from numpy.typing import NDArray

from roomtone_device.features.frame import SAMPLE_RATE
from roomtone_device.features.framer import MIN_FRAME_SAMPLES, compute_band_features
from roomtone_device.features.spectrum import Float32Array
from roomtone_device.features.speech import BLOCKS_PER_SECOND

_MIN_MUTED_SCORE = -1.5  # Log-odds, far below what a conversation needs.
_MARGIN_BLOCKS = 24  # On each side, for the weak onsets and endings of words.
_BLOCK_SAMPLES = SAMPLE_RATE // BLOCKS_PER_SECOND


def mute_speech(samples: Float32Array) -> Float32Array:
    """Return a copy of up to a minute of 16 kHz `samples`, with zeros wherever speech may be."""
    return np.where(find_muted_samples(samples), np.float32(0), samples)


def find_muted_samples(samples: Float32Array) -> NDArray[np.bool_]:
    if len(samples) < MIN_FRAME_SAMPLES:  # Too short to score.
        return np.ones(len(samples), np.bool_)
    is_suspect = compute_band_features(samples).compute_speech_scores() > _MIN_MUTED_SCORE
    # The extra block covers the samples after the last whole block.
    counts = np.convolve(is_suspect, np.ones(2 * _MARGIN_BLOCKS + 1))[_MARGIN_BLOCKS:]
    return np.repeat(counts[: len(is_suspect) + 1] > 0, _BLOCK_SAMPLES)[: len(samples)]
