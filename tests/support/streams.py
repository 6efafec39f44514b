"""Detector input built from a string with one letter per minute. `_` is digital silence."""

from copy import replace
from functools import cache

import numpy as np
from hypothesis import strategies as st

from roomtone.demo.synthetic import Visit, synthesize_audio
from roomtone.detection.detector import Detector
from roomtone.detection.events import Vector
from roomtone_device.features.frame import FRAME_SAMPLES
from roomtone_device.features.framer import compute_frame

PLACE_BY_LETTER = {"h": "Home", "b": "Bus", "p": "Park", "s": "Shop"}
SCENARIOS = st.lists(
    st.tuples(st.sampled_from("hbps_"), st.integers(1, 14)), min_size=1, max_size=8
).map(lambda visits: "".join(letter * count for letter, count in visits))


@cache
def _get_frame_pool(letter):
    if letter == "_":
        return [compute_frame(np.zeros(FRAME_SAMPLES, np.float32))]
    visit = Visit(PLACE_BY_LETTER[letter], 0, 720)
    return [compute_frame(samples) for samples in synthesize_audio([visit], seed=0)]


def make_frames(letters, start=0.0):
    rng = np.random.default_rng(0)
    frames = [pool[rng.integers(len(pool))] for pool in map(_get_frame_pool, letters)]
    return [replace(frame, start=start + 60 * i) for i, frame in enumerate(frames)]


def make_vectors(rows):
    return [Vector(60.0 * i, 60, row) for i, row in enumerate(rows)]


def detect_events(observations, detector=None):
    detector = detector or Detector()
    return [event for observation in observations for event in detector.push(observation)]
