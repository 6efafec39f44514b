"""Chooses the frames that represent a sound span, from its start and its end alone."""

import math
import sqlite3
from collections.abc import Iterable
from itertools import islice

from roomtone.detection.gaps import MAX_BRIDGED_GAP_SECONDS, Interval
from roomtone.detection.places.samples import MAX_SAMPLE_COUNT, encode_samples, select_evenly
from roomtone.storage.frames import iter_frames_overlapping
from roomtone.storage.timelines import Span
from roomtone_device.features.frame import FRAME_SECONDS

_FULLY_SAMPLED_SECONDS = MAX_SAMPLE_COUNT * FRAME_SECONDS
_RESAMPLING_RATIO = 1.2
# All frames of a shorter span are read; those of a longer one are looked up by time.
_MAX_SCANNED_SECONDS = 2 * 3600
_MAX_OVERHANG_SECONDS = 5


def get_sampled_end(start: float, end: float) -> float:
    """Return `end`, rounded down so that a growing span is seldom sampled again."""
    if end - start <= _FULLY_SAMPLED_SECONDS:
        return end
    steps = int(math.log((end - start) / _FULLY_SAMPLED_SECONDS, _RESAMPLING_RATIO))
    return start + round(_FULLY_SAMPLED_SECONDS * _RESAMPLING_RATIO**steps)


def compute_samples(db: sqlite3.Connection, span: Span) -> bytes:
    """Return the encoded samples of the frames of `span`, which must overlap at least one."""
    timeline, start, end = span
    if end - start <= _MAX_SCANNED_SECONDS:
        frames = select_sampled_frames(iter_frames_overlapping(db, span), start, end)
    else:
        step = (end - start) / MAX_SAMPLE_COUNT
        times = (start + step * (index + 0.5) for index in range(MAX_SAMPLE_COUNT))
        windows = (Span(timeline, time, time + MAX_BRIDGED_GAP_SECONDS + 1) for time in times)
        frames = [f for window in windows for f in islice(iter_frames_overlapping(db, window), 1)]
    return encode_samples([frame.unpack() for frame in frames])


def select_sampled_frames[Item: Interval](
    frames: Iterable[Item], start: float, end: float
) -> list[Item]:
    """Return evenly spaced `frames` that lie in the range or, failing that, the nearest one."""

    def get_overhang(frame: Item) -> float:
        return max(start - frame.start, frame.start + frame.seconds - end)

    frames = list(frames)
    interior = [frame for frame in frames if get_overhang(frame) < _MAX_OVERHANG_SECONDS]
    # The statistics of a frame that is much shorter than the others are noise.
    min_seconds = max((frame.seconds for frame in interior), default=0) / 3
    interior = [frame for frame in interior if frame.seconds >= min_seconds]
    return select_evenly(interior or [min(frames, key=get_overhang)])
