"""Decodes a segment of consecutive MP3 frames independently of the rest of the file."""

from contextlib import suppress
from typing import NamedTuple, cast

import av
import numpy as np

from roomtone_device.audio.blocks import SampleBlock
from roomtone_device.audio.formats.mp3_headers import get_samples_per_frame
from roomtone_device.audio.resampler import MonoResampler

_FRAMES_PER_PACKET = 50  # Fewer need more FFmpeg calls, and more exceed the CPU cache.


class Mp3Segment(NamedTuple):
    data: bytes
    frame_offsets: list[int]
    """The offset in `data` of each frame, followed by the end offset of the last."""
    sample_rate: int
    first_sample: int
    """The position of the first frame in the file, in samples at `sample_rate`."""
    output_range: range
    """The 16 kHz sample indices to output. The other samples are pre-roll and post-roll."""


def decode_segment(segment: Mp3Segment) -> tuple[SampleBlock, int]:
    """Return the samples of `segment`, and the number of frames that failed to decode."""
    try:
        return _decode_in_batches(segment, _FRAMES_PER_PACKET)
    except _BatchDecodeError:
        return _decode_in_batches(segment, 1)


class _BatchDecodeError(Exception):
    """A batch contains a corrupt frame, or switches between mono and stereo."""


def _decode_in_batches(segment: Mp3Segment, batch_size: int) -> tuple[SampleBlock, int]:
    decoder = cast(av.AudioCodecContext, av.CodecContext.create("mp3float", "r"))
    resampler, fifo, error_count = MonoResampler(), av.AudioFifo(), 0
    first_block = resampler.start_at(segment.first_sample, segment.sample_rate)
    blocks = [first_block.samples]
    for frame_index in range(0, len(segment.frame_offsets) - 1, batch_size):
        frame_offsets = segment.frame_offsets[frame_index : frame_index + batch_size + 1]
        expected_samples = (len(frame_offsets) - 1) * get_samples_per_frame(segment.sample_rate)
        if batch_size == 1:  # An AudioFifo keeps the channel layout of its first frame.
            fifo = av.AudioFifo()
        with suppress(av.FFmpegError, ValueError):
            for frame in decoder.decode(
                av.Packet(segment.data[frame_offsets[0] : frame_offsets[-1]])
            ):
                fifo.write(frame)
        if (decoded := fifo.read()) and decoded.samples == expected_samples:
            blocks.append(resampler.push(decoded))
        elif batch_size > 1:
            raise _BatchDecodeError
        else:
            blocks.append(
                resampler.push_mono(np.zeros(expected_samples, np.float32), segment.sample_rate)
            )
            error_count += 1
    samples = np.concatenate([*blocks, resampler.flush()])
    skip_count = segment.output_range.start - first_block.position
    return SampleBlock(
        segment.output_range.start, samples[skip_count : skip_count + len(segment.output_range)]
    ), error_count
