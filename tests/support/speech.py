"""Synthetic speech, and frames with given speech."""

from copy import replace

import numpy as np

from roomtone.demo import synthetic
from roomtone_device.features.frame import SAMPLE_RATE

SPOKEN_SAMPLES = slice(20 * SAMPLE_RATE, 40 * SAMPLE_RATE)


def make_spoken_minute():
    """Return a minute of steady noise, with phrases throughout `SPOKEN_SAMPLES`."""
    samples = 0.003 * np.random.default_rng(0).standard_normal(60 * SAMPLE_RATE, np.float32)
    phrases = [synthetic._synthesize_event("phrase", variant) for variant in range(8)]
    samples[SPOKEN_SAMPLES] += 0.04 * np.concatenate(phrases)
    return samples


def add_speech_masks(frames, *spans):
    """Return `frames` with speech in `spans`, each a (start, end) in seconds of the recording."""
    bits = sum(1 << second for second in {s for span in spans for s in range(*span)})
    return [replace(frame, speech_mask=bits >> int(frame.offset) & (2**60 - 1)) for frame in frames]
