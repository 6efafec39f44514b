"""Extracts the audio of a span from the archive and uploads, and encodes it as 16 kHz mono."""

import struct
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy import av

from roomtone.export.audio_locator import AudioSegment
from roomtone.export.output_files import open_output_file
from roomtone.storage.timelines import MIN_GAP_SECONDS, Span
from roomtone_device.errors import RoomtoneError
from roomtone_device.features.frame import SAMPLE_RATE
lazy from roomtone_device.audio.reader import read_samples
lazy from roomtone_device.features.framer import MinuteBuffer
lazy from roomtone_device.features.spectrum import Float32Array
lazy from roomtone_device.features.speech_muting import mute_speech

type Int16Array = NDArray[np.int16]


class AudioFormat(NamedTuple):
    container: str
    codec: str
    bit_rate: int = 0
    """Bits per second; 0 for a lossless codec."""


FORMATS_BY_SUFFIX = {
    ".wav": AudioFormat("wav", "pcm_s16le"),
    ".flac": AudioFormat("flac", "flac"),
    ".mp3": AudioFormat("mp3", "libmp3lame", 48_000),
    ".m4a": AudioFormat("ipod", "aac", 48_000),
    ".opus": AudioFormat("opus", "libopus", 32_000),
}
# WAV's limit of 4 GiB is 37 hours of 16-bit samples at 16 kHz.
_MAX_CLIP_HOURS = 36
MAX_CLIP_SECONDS = _MAX_CLIP_HOURS * 3600
WAV_HEADER_BYTES = 44
_SAMPLE_BYTES = 2
_SILENCE_BLOCK_SAMPLES = 60 * SAMPLE_RATE


def validate_duration(span: Span) -> None:
    if (hours := (span.end - span.start) / 3600) > _MAX_CLIP_HOURS:
        raise RoomtoneError(
            f"A clip is limited to {_MAX_CLIP_HOURS} hours, and this span is {hours:.1f} hours. "
            "Split it into shorter spans."
        )


def merge_audio_ranges(segments: Iterable[AudioSegment]) -> list[tuple[float, float]]:
    """Return the (start, end) of each contiguous sequence of `segments`."""
    ranges: list[tuple[float, float]] = []
    for segment in segments:
        is_contiguous = ranges and segment.start - ranges[-1][1] <= MIN_GAP_SECONDS
        start = ranges.pop()[0] if is_contiguous else segment.start
        ranges.append((start, segment.start + segment.seconds))
    return ranges


def compute_wav_size(span: Span) -> int:
    """Return the number of bytes that `stream_wav` yields for `span`."""
    return WAV_HEADER_BYTES + _SAMPLE_BYTES * _count_samples(span)


def stream_wav(
    segments: Iterable[AudioSegment], span: Span, *, mutes_speech: bool = False
) -> Iterator[bytes]:
    """Yield `span` as a WAV file, decoding `segments` incrementally."""
    data_size = _SAMPLE_BYTES * _count_samples(span)
    byte_rate = _SAMPLE_BYTES * SAMPLE_RATE
    yield (
        struct.pack("<4sI4s", b"RIFF", compute_wav_size(span) - 8, b"WAVE")
        # PCM, mono, 16 bits per sample.
        + struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, 1, SAMPLE_RATE, byte_rate, _SAMPLE_BYTES, 16)
        + struct.pack("<4sI", b"data", data_size)
    )
    yield from (block.tobytes() for block in _extract_pcm(segments, span, mutes_speech))


def write_clip(
    segments: Iterable[AudioSegment],
    span: Span,
    output_path: Path,
    report_progress: Callable[[float], None],
    *,
    mutes_speech: bool = False,
) -> None:
    """Encode `span` in the format of `output_path`'s suffix. Progress is a fraction of 1."""
    audio_format = FORMATS_BY_SUFFIX[output_path.suffix.lower()]
    position, sample_count = 0, _count_samples(span)
    with (
        open_output_file(output_path) as file,
        closing(av.open(file, "w", format=audio_format.container)) as container,
    ):
        stream = container.add_stream(audio_format.codec, rate=SAMPLE_RATE, layout="mono")
        assert isinstance(stream, av.AudioStream)
        stream.cctx.bit_rate = audio_format.bit_rate
        for block in filter(len, _extract_pcm(segments, span, mutes_speech)):
            audio_frame = av.AudioFrame.from_ndarray(block[None], format="s16", layout="mono")
            audio_frame.sample_rate, audio_frame.pts = SAMPLE_RATE, position
            container.mux(stream.encode(audio_frame))
            position += len(block)
            report_progress(position / sample_count)
        container.mux(stream.encode(None))


def _count_samples(span: Span) -> int:
    return round((span.end - span.start) * SAMPLE_RATE)


def _extract_pcm(
    segments: Iterable[AudioSegment], span: Span, mutes_speech: bool
) -> Iterator[Int16Array]:
    for block in (_extract_muted_samples if mutes_speech else extract_samples)(segments, span):
        yield np.rint(block * 32768).clip(-32768, 32767).astype("<i2")


def _extract_muted_samples(segments: Iterable[AudioSegment], span: Span) -> Iterator[Float32Array]:
    """As `extract_samples`, with speech muted. Gaps are kept from the detector's noise floor."""
    segments, position = list(segments), 0
    for start, end in merge_audio_ranges(segments):
        silent_count = _count_samples(span._replace(end=start)) - position
        yield from _generate_silence(silent_count)
        position += silent_count
        buffer, in_range = MinuteBuffer(), [s for s in segments if start <= s.start < end]
        blocks = extract_samples(in_range, Span(span.timeline, start, end))
        for block in chain(blocks, [None]):
            for minute in buffer.flush() if block is None else buffer.push(block):
                position += len(minute)
                yield mute_speech(minute)
    yield from _generate_silence(_count_samples(span) - position)


def extract_samples(segments: Iterable[AudioSegment], span: Span) -> Iterator[Float32Array]:
    """Yield exactly the samples of `span` in blocks, with zeros where `segments` has no audio."""
    position, sample_count = 0, _count_samples(span)
    for segment in _coalesce_segments(segments):
        start_index = min(round((segment.start - span.start) * SAMPLE_RATE), sample_count)
        end_index = min(start_index + round(segment.seconds * SAMPLE_RATE), sample_count)
        yield from _generate_silence(start_index - position)
        position = max(position, start_index)
        for block in _read_segment(segment, end_index - position):
            position += len(block)
            yield block
    yield from _generate_silence(sample_count - position)


def _coalesce_segments(segments: Iterable[AudioSegment]) -> list[AudioSegment]:
    """Merge adjacent `segments` of the same file, so that each result needs only one seek."""
    coalesced: list[AudioSegment] = []
    for segment in segments:
        if coalesced and _is_adjacent(previous := coalesced[-1], segment):
            seconds = segment.offset + segment.seconds - previous.offset
            coalesced[-1] = replace(previous, seconds=seconds)
        else:
            coalesced.append(segment)
    return coalesced


def _is_adjacent(previous: AudioSegment, segment: AudioSegment) -> bool:
    file_gap = segment.offset - previous.offset - previous.seconds
    timeline_gap = segment.start - previous.start - previous.seconds
    return previous.path == segment.path and max(abs(file_gap), abs(timeline_gap)) < 0.001


def _read_segment(segment: AudioSegment, max_samples: int) -> Iterator[Float32Array]:
    remaining_samples = max_samples
    for block in read_samples(segment.path, segment.offset):
        yield block[: max(remaining_samples, 0)]
        remaining_samples -= len(block)
        if remaining_samples <= 0:
            return


def _generate_silence(sample_count: int) -> Iterator[Float32Array]:
    for index in range(0, sample_count, _SILENCE_BLOCK_SAMPLES):
        yield np.zeros(min(sample_count - index, _SILENCE_BLOCK_SAMPLES), np.float32)
