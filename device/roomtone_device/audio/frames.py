"""Computes the frames of an audio file, on all cores."""

from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import av

from roomtone_device.audio.container import AudioFile, open_audio_file
from roomtone_device.audio.minutes import Minute, compute_minutes
from roomtone_device.audio.reader import AudioReader, EndOfFile
from roomtone_device.features.frame import Frame
from roomtone_device.features.framer import FrameFunction, compute_frame
from roomtone_device.system.parallel import get_process_count
lazy from roomtone_device.audio.chunks import CHUNK_SAMPLES, compute_regular_chunks

# A shorter file is decoded before helper processes have repaid their start.
_MIN_SECONDS_FOR_PROCESSES = 15 * 60
_CHUNKS_PER_SKIP = 5


class Progress(NamedTuple):
    minute: Minute
    fraction_done: float


def read_frames(
    path: Path,
    progress: Callable[[float], None] | None = None,
    frame_function: FrameFunction = compute_frame,
) -> Iterator[Frame]:
    """Yield the frames of `path`, with offsets as `start`. `progress` gets the fraction read."""
    with open_audio_file(path) as audio_file:
        for item in read_minutes(audio_file, frame_function):
            if isinstance(item, EndOfFile):
                item.log_damage(path)
                return
            if progress:
                progress(item.fraction_done)
            yield from item.minute.frames


def read_minutes(
    audio_file: AudioFile, frame_function: FrameFunction = compute_frame
) -> Iterator[Progress | EndOfFile]:
    """Yield the minutes of `audio_file`, of which some may be empty, and then one `EndOfFile`."""
    reader, position, fraction_done = AudioReader(audio_file), 0, 0.0
    blocks = reader.read_blocks()
    if reader.can_skip and (process_count := _choose_process_count(audio_file)) > 1:
        with closing(compute_regular_chunks(audio_file, frame_function, process_count)) as chunks:
            for chunk in chunks:
                yield from (Progress(minute, chunk.fraction_done) for minute in chunk.minutes)
                if chunk.end_of_file:
                    yield chunk.end_of_file
                    return
                position, fraction_done = position + CHUNK_SAMPLES, chunk.fraction_done
        # Skipping hours takes long on an SD card, so report at intervals to avoid a timeout.
        for skip_position in range(0, position, _CHUNKS_PER_SKIP * CHUNK_SAMPLES):
            reader.skip_to(skip_position)
            next(blocks, None)
            yield Progress(Minute([], 0), fraction_done)
        reader.skip_to(position)
    for minute in compute_minutes(blocks, frame_function):
        yield Progress(minute, reader.fraction_done)
    yield reader.describe_end()


def _choose_process_count(audio_file: AudioFile) -> int:
    if audio_file.stream.cctx.name.startswith("pcm_"):
        return 1  # There is nothing to decode, and threads compute the frames.
    seconds = audio_file.declared_seconds or (audio_file.container.duration or 0) / av.time_base
    return min(get_process_count(), 1 + int(seconds // _MIN_SECONDS_FOR_PROCESSES))
