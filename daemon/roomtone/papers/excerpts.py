"""Input for the second paper's experiment: 20 s excerpts with one change at the midpoint."""

from collections.abc import Iterator, Sequence
from math import inf
from pathlib import Path

import numpy as np

from roomtone.analysis.evaluation import LabelledRecording
from roomtone.analysis.labels import extract_boundary_times
from roomtone.analysis.progress import ProgressCallback, track_progress
from roomtone_device.audio.reader import read_samples
from roomtone_device.errors import RoomtoneError
from roomtone_device.features.frame import SAMPLE_RATE
from roomtone_device.features.spectrum import Float32Array

CHANGE_SECONDS = 10
_HALF_SAMPLES = CHANGE_SECONDS * SAMPLE_RATE
_JOINS_PER_CLIP = 4
# Both halves are normalized to this RMS, so that level does not reveal the change.
_CLIP_RMS = 0.05


def extract_labelled_excerpts(
    recordings: Sequence[LabelledRecording], progress: ProgressCallback
) -> Iterator[Float32Array]:
    """Yield an excerpt per labelled boundary with no other boundary or edge within 10 s."""
    for recording in track_progress(recordings, len(recordings), progress):
        yield from _extract_excerpts(recording)


def _extract_excerpts(recording: LabelledRecording) -> Iterator[Float32Array]:
    times = extract_boundary_times(recording.labels, 0, inf)
    start_indexes = [
        round(time * SAMPLE_RATE) - _HALF_SAMPLES
        for previous_time, time, next_time in zip(
            [0, *times], times, [*times[1:], inf], strict=False
        )
        if min(time - previous_time, next_time - time) >= CHANGE_SECONDS
    ]
    buffered_blocks: list[Float32Array] = []
    read_count = 0
    for block in read_samples(recording.path):
        if not start_indexes:
            return
        read_count += len(block)
        if read_count > start_indexes[0]:
            buffered_blocks.append(block)
        while start_indexes and read_count >= start_indexes[0] + 2 * _HALF_SAMPLES:
            buffered_blocks = [np.concatenate(buffered_blocks)[start_indexes.pop(0) - read_count :]]
            yield buffered_blocks[0][: 2 * _HALF_SAMPLES]
            if start_indexes and read_count <= start_indexes[0]:
                buffered_blocks = []


def join_clips(clips: Sequence[Path], progress: ProgressCallback) -> Iterator[Float32Array]:
    """Yield the first 10 s of each clip followed by those of each of the next four, cyclically."""
    halves = list(map(_read_normalized_half, clips))
    for index, first_half in track_progress(enumerate(halves), len(clips), progress):
        for step in range(1, min(_JOINS_PER_CLIP + 1, len(clips))):
            yield np.concatenate([first_half, halves[(index + step) % len(clips)]])


def _read_normalized_half(path: Path) -> Float32Array:
    blocks, read_count = [], 0
    for block in read_samples(path):
        blocks.append(block)
        read_count += len(block)
        if read_count >= _HALF_SAMPLES:
            samples = np.concatenate(blocks)[:_HALF_SAMPLES]
            samples *= _CLIP_RMS / max(float(samples.std()), 1e-6)
            return samples
    raise RoomtoneError(f"{path} is shorter than {CHANGE_SECONDS} s. Remove it from the arguments.")
