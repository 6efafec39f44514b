"""Finds digital silence, which a muted input or preallocated space leaves and no room does."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from roomtone_device.features.frame import SAMPLE_RATE
from roomtone_device.features.framer import MIN_FRAME_SAMPLES
from roomtone_device.features.spectrum import Float32Array

_WINDOW_SAMPLES = SAMPLE_RATE // 100
# A noise gate leaves short runs between words. A run at either end may continue in another minute.
_MIN_INNER_WINDOWS, _MIN_EDGE_WINDOWS = 500, 100
# Zero bytes decode to a nonzero constant in 8-bit formats, and resampling adds a ripple to it.
_RELATIVE_RIPPLE, _MAX_SILENT_RANGE = 1e-4, 1e-9


def find_signal_ranges(samples: Float32Array) -> list[range]:
    """Return the index ranges of the 16 kHz `samples` that lie between runs of a constant value."""
    windows = samples[: len(samples) // _WINDOW_SAMPLES * _WINDOW_SAMPLES].reshape(
        -1, _WINDOW_SAMPLES
    )
    if not _is_constant(windows[:: _MIN_EDGE_WINDOWS // 2]).any():
        return [range(len(samples))]
    edges = np.flatnonzero(np.diff(_is_constant(windows), prepend=False, append=False)).tolist()
    indices = [0]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        edge_count = (start == 0) + (end == len(windows))
        if end - start >= (_MIN_INNER_WINDOWS, _MIN_EDGE_WINDOWS, 0)[edge_count]:
            indices += [start * _WINDOW_SAMPLES, end * _WINDOW_SAMPLES]
    ranges = [range(*pair) for pair in pairwise([*indices, len(samples)])][::2]
    return [indices for indices in ranges if len(indices) >= MIN_FRAME_SAMPLES]


def _is_constant(windows: Float32Array) -> NDArray[np.bool_]:
    limits = _MAX_SILENT_RANGE + _RELATIVE_RIPPLE * np.abs(windows[:, 0])
    return np.less_equal(np.ptp(windows, axis=1), limits)
