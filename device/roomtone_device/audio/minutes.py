"""Groups sample blocks into minutes, and computes the frames of each."""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from roomtone_device.audio.blocks import SampleBlock
from roomtone_device.audio.silence import find_signal_ranges
from roomtone_device.features.frame import SAMPLE_RATE, Frame
from roomtone_device.features.framer import FrameFunction, MinuteBuffer
from roomtone_device.system.parallel import map_in_threads

_ALLOCATION_BYTES = 8 << 20


class Minute(NamedTuple):
    frames: list[Frame]
    """One frame, unless digital silence splits or replaces it."""
    silent_seconds: float


def compute_minutes(
    blocks: Iterable[SampleBlock], frame_function: FrameFunction
) -> Iterator[Minute]:
    return map_in_threads(
        partial(compute_minute, frame_function=frame_function), split_into_minutes(blocks)
    )


def compute_minute(block: SampleBlock, frame_function: FrameFunction) -> Minute:
    ranges = find_signal_ranges(block.samples)
    frames = [
        frame_function(
            block.samples[indices.start : indices.stop],
            block.position / SAMPLE_RATE + indices.start / SAMPLE_RATE,
        )
        for indices in ranges
    ]
    return Minute(frames, (len(block.samples) - sum(map(len, ranges))) / SAMPLE_RATE)


def split_into_minutes(blocks: Iterable[SampleBlock]) -> Iterator[SampleBlock]:
    """Regroup `blocks` into one block for each minute. A gap ends the current minute early."""
    _raise_allocator_thresholds()
    buffer, start_index, end_index = MinuteBuffer(), 0, 0
    for block in blocks:
        if block.position > end_index:
            yield from (SampleBlock(start_index, minute) for minute in buffer.flush())
            start_index = block.position
        for minute in buffer.push(block.samples):
            yield SampleBlock(start_index, minute)
            start_index += len(minute)
        end_index = block.end
    yield from (SampleBlock(start_index, minute) for minute in buffer.flush())


@cache
def _raise_allocator_thresholds() -> None:
    """Make glibc reuse freed sample blocks, which saves a page fault for every 4 kB.

    It keeps free memory up to twice the largest block that was freed: see mallopt(3).
    """
    np.empty(_ALLOCATION_BYTES, np.uint8)
