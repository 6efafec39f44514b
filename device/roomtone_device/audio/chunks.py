"""Computes the frames of a long, compressed file in several processes.

PyAV takes the GIL for every packet, so decoding threads are no faster than one. Each process
instead demuxes the whole file, and decodes only the chunks that it is given. That equals a
sequential pass only while the stream is regular, so the first irregular chunk ends this method.
"""

import os
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from itertools import count, takewhile
from pathlib import Path
from typing import NamedTuple

from roomtone_device.audio.blocks import SampleBlock
from roomtone_device.audio.container import AudioFile, open_audio_file
from roomtone_device.audio.minutes import Minute, compute_minute, split_into_minutes
from roomtone_device.audio.reader import AudioReader, EndOfFile
from roomtone_device.features.frame import FRAME_SAMPLES
from roomtone_device.features.framer import FrameFunction
from roomtone_device.system.process_pool import map_in_processes

CHUNK_SAMPLES = 2 * FRAME_SAMPLES


class Chunk(NamedTuple):
    minutes: list[Minute]
    fraction_done: float
    end_of_file: EndOfFile | None


def compute_regular_chunks(
    audio_file: AudioFile, frame_function: FrameFunction, process_count: int
) -> Generator[Chunk]:
    """Yield the chunks before the first irregular one. Stop at the one that has `end_of_file`."""
    # Unlike the file's own path, this one cannot be renamed or replaced.
    path = Path(f"/proc/{os.getpid()}/fd/{audio_file.file.fileno()}")
    positions = count(0, CHUNK_SAMPLES)
    with (
        closing(_ChunkWorker(path, frame_function)) as worker,
        closing(map_in_processes(worker.compute_chunk, positions, process_count)) as chunks,
    ):
        yield from filter(None, takewhile(bool, chunks))


class _ChunkWorker:
    def __init__(self, path: Path, frame_function: FrameFunction) -> None:
        self._path = path
        self._frame_function = frame_function
        self._stack = ExitStack()
        self._reader: AudioReader | None = None
        self._blocks: Iterator[SampleBlock] = iter([])

    def compute_chunk(self, position: int) -> Chunk | None:
        """Return the chunk at sample `position`, or None if the stream is irregular up to there."""
        try:
            if not self._reader:
                self._reader = AudioReader(self._stack.enter_context(open_audio_file(self._path)))
                self._blocks = split_into_minutes(self._reader.read_blocks())
            return self._read_chunk(self._reader, position)
        except Exception:  # The sequential pass raises it again, with the file's own path.
            return None

    def close(self) -> None:
        self._stack.close()

    def _read_chunk(self, reader: AudioReader, position: int) -> Chunk | None:
        reader.skip_to(position)
        minutes, end_of_file = [], None
        for block in self._blocks:
            if not reader.is_regular:
                break
            if block.position >= position:
                minutes.append(compute_minute(block, self._frame_function))
                if block.end == position + CHUNK_SAMPLES:
                    break
        else:
            end_of_file = reader.describe_end()
        return Chunk(minutes, reader.fraction_done, end_of_file) if reader.is_regular else None
