"""Rooms that are hard to tell apart: similar levels and slopes, with different faint resonances."""

from functools import cache

import numpy as np

from roomtone_device.features.frame import FRAME_SAMPLES, SAMPLE_RATE
from roomtone_device.features.framer import compute_frame
from roomtone_device.protocol.messages import FrameMessage

VISIT_MINUTES = 5
_HERTZ = np.fft.rfftfreq(FRAME_SAMPLES, 1 / SAMPLE_RATE).astype(np.float32)


@cache
def _get_room_gains(room):
    """Return a falling spectrum with 80 peaks, each 10 Hz wide and 4 dB high."""
    is_peak = np.zeros(len(_HERTZ), bool)
    for hertz in np.random.default_rng(room).uniform(100, 7000, 80):
        is_peak[int(60 * hertz) : int(60 * (hertz + 10))] = True
    return np.float32(10 ** (is_peak * 4 / 20) / np.sqrt(1 + _HERTZ / 200))


@cache
def make_visit_frames(room, visit):
    """Return the frames of one visit. Each has its own noise, level and tilt."""
    rng = np.random.default_rng([room, visit])
    gains = _get_room_gains(room) * (1 + _HERTZ / 1000) ** rng.normal(0.2 * (room % 3), 0.1)
    gains *= 6 * 10 ** (rng.normal(3 * (room % 2), 2) / 20)
    frames = []
    for _ in range(VISIT_MINUTES):
        spectrum = rng.standard_normal(2 * len(_HERTZ), np.float32).view(np.complex64) * gains
        samples = np.fft.irfft(spectrum).astype(np.float32)
        frames.append(compute_frame(samples))
    return frames


def make_room_messages(visits, key, origin, source="belt"):
    """Return the messages of one recording. `visits` are (room, visit) pairs."""
    frames = [frame for visit in visits for frame in make_visit_frames(*visit)]
    return [
        FrameMessage(source, key, origin, 60 * index, 60, f.pack(), fingerprint=f.fingerprint)
        for index, f in enumerate(frames)
    ]
