"""Decodes an MP3 file in segments.

Each MP3 frame header gives the frame's length. Scanning the headers takes a fortieth of the
decoding time and gives exact frame positions, also at a variable bit rate. The file is split into
segments that are decoded independently, each with a pre-roll that is discarded.
"""

import re
from bisect import bisect_right
from collections.abc import Generator, Iterator
from typing import BinaryIO

from roomtone_device.audio.blocks import SampleBlock
from roomtone_device.audio.container import AudioFile
from roomtone_device.audio.decoders.mp3_segments import (
    Mp3Segment,
    decode_segment,
)
from roomtone_device.audio.formats.byte_ranges import read_at
from roomtone_device.audio.formats.id3 import get_id3_length
from roomtone_device.audio.formats.mp3_headers import (
    FRAME_LENGTHS,
    RATES_BY_HEADER,
    get_info_frame_length,
    get_samples_per_frame,
)
from roomtone_device.features.frame import SAMPLE_RATE

_SEGMENT_BYTES = 1 << 18
_SEGMENT_SAMPLES = 30 * SAMPLE_RATE  # Segments end at multiples of this, as minutes do.
# The bit reservoir reaches 511 bytes back, and a frame's samples overlap the previous frame's.
_PREROLL_BYTES, _PREROLL_FRAMES = 1024, 3
_SYNC_FRAME_COUNT = 4  # Consecutive valid headers needed to rule out a false sync.
_MAX_FRAME_BYTES = 1441
_BYTE_RATE_FRAME_COUNT = 100  # Frames sampled to estimate bytes per second.
_MAX_PADDING_BYTES = 2048  # Up to this many bytes before the first frame are not lost audio.
_FRAME_OR_TAG_PATTERN = re.compile(rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb]|ID3")
_TRAILING_TAGS = (b"TAG", b"ID3", b"APETAGEX", b"LYRICSBEGIN")


class Mp3Decoder:
    def __init__(self, audio_file: AudioFile) -> None:
        self._audio_file = audio_file
        self._skip_position = 0
        self.bytes_read = 0
        self.is_truncated = False
        self.error_count = 0

    def read_blocks(self, start: float) -> Iterator[SampleBlock]:
        for segment in self._iterate_segments():
            if segment.output_range.stop > max(start * SAMPLE_RATE, self._skip_position):
                block, error_count = decode_segment(segment)
                self.error_count += error_count
                yield block

    def skip_to(self, position: int) -> None:
        self._skip_position = position

    def _iterate_segments(self) -> Iterator[Mp3Segment]:
        file, stream = self._audio_file.file, self._audio_file.stream
        # Skip the encoder delay, as FFmpeg does.
        seconds = -(stream.start_time or 0) * float(stream.time_base)
        offset, audio_bytes, audio_seconds = 0, 0, 0.0
        while match := _find_frame_sequence(file, offset):
            offset, sample_rate, invalid_bytes = match
            frame_samples = get_samples_per_frame(sample_rate)
            if not audio_bytes:
                offset += get_info_frame_length(file, offset, sample_rate)
                invalid_bytes = invalid_bytes if invalid_bytes > _MAX_PADDING_BYTES else 0
            if invalid_bytes:
                # Invalid bytes replaced audio, so their count estimates the lost duration.
                byte_rate = (
                    audio_bytes / audio_seconds
                    if audio_bytes
                    else self._estimate_byte_rate(offset, sample_rate)
                )
                seconds += (
                    round(invalid_bytes / byte_rate * sample_rate / frame_samples)
                    * frame_samples
                    / sample_rate
                )
            start_offset, start_sample = offset, round(seconds * sample_rate)
            offset, end_sample = yield from self._split_sequence(offset, sample_rate, start_sample)
            seconds = end_sample / sample_rate
            audio_bytes += offset - start_offset
            audio_seconds += (end_sample - start_sample) / sample_rate
        trailer = read_at(file, offset, _MAX_FRAME_BYTES)
        # If a duration is declared, the reader detects truncation more reliably from that.
        is_invalid = len(trailer) == _MAX_FRAME_BYTES and not trailer.startswith(_TRAILING_TAGS)
        self.is_truncated = trailer[:3] in RATES_BY_HEADER or (
            is_invalid and not self._audio_file.declared_seconds
        )

    def _estimate_byte_rate(self, offset: int, sample_rate: int) -> float:
        frame_offsets = _scan_frame_offsets(
            read_at(self._audio_file.file, offset, _SEGMENT_BYTES),
            0,
            sample_rate,
            _BYTE_RATE_FRAME_COUNT,
        )
        return (
            frame_offsets[-1]
            * sample_rate
            / get_samples_per_frame(sample_rate)
            / (len(frame_offsets) - 1)
        )

    def _split_sequence(
        self, offset: int, sample_rate: int, first_sample: int
    ) -> Generator[Mp3Segment, None, tuple[int, int]]:
        """Yield the segments of one frame sequence. Return its end byte offset and end sample."""
        frame_samples = get_samples_per_frame(sample_rate)
        output_start = max(0, -(-first_sample * SAMPLE_RATE // sample_rate))
        while True:
            # A segment has at least a second, and so more frames than the next one's pre-roll.
            max_stop = -(-(output_start + SAMPLE_RATE) // _SEGMENT_SAMPLES) * _SEGMENT_SAMPLES
            max_frames = (max_stop * sample_rate // SAMPLE_RATE - first_sample) // frame_samples + 2
            data = read_at(self._audio_file.file, offset, _SEGMENT_BYTES)
            frame_offsets = _scan_frame_offsets(data, 0, sample_rate, max_frames)
            frame_count = len(frame_offsets) - 1
            self.bytes_read = offset + frame_offsets[-1]
            is_last = frame_count < max_frames and (
                len(data) < _SEGMENT_BYTES or frame_offsets[-1] < len(data) - _MAX_FRAME_BYTES
            )
            # The last frame is post-roll for the resampler, unless it ends the sequence.
            output_stop = (
                (first_sample + (frame_count - (not is_last)) * frame_samples)
                * SAMPLE_RATE
                // sample_rate
            )
            declared_samples = round((self._audio_file.declared_seconds or 0) * SAMPLE_RATE)
            if is_last and 0 < output_stop - declared_samples < SAMPLE_RATE // 4:
                output_stop = declared_samples  # The rest is the encoder's padding.
            elif not is_last:
                output_stop = min(output_stop, max_stop)
            if output_stop > output_start:
                yield Mp3Segment(
                    data, frame_offsets, sample_rate, first_sample, range(output_start, output_stop)
                )
            if is_last:
                return offset + frame_offsets[-1], first_sample + frame_count * frame_samples
            preroll_offset = max(0, frame_offsets[-1 - _PREROLL_FRAMES] - _PREROLL_BYTES)
            preroll_index = bisect_right(frame_offsets, preroll_offset) - 1
            offset += frame_offsets[preroll_index]
            first_sample += preroll_index * frame_samples
            output_start = output_stop


def _scan_frame_offsets(data: bytes, position: int, sample_rate: int, max_frames: int) -> list[int]:
    """Return the start offsets of up to `max_frames` complete frames, then the end offset."""
    get_frame_length, frame_offsets, size = FRAME_LENGTHS[sample_rate].get, [position], len(data)
    for _ in range(max_frames):
        position += get_frame_length(data[position : position + 3], size + 1)
        if position > size:
            break
        frame_offsets.append(position)
    return frame_offsets


def _find_frame_sequence(file: BinaryIO, offset: int) -> tuple[int, int, int] | None:
    """Return the next sequence's offset and sample rate, and the non-tag bytes skipped."""
    start_offset, tag_bytes, stride = offset, 128 * (read_at(file, offset, 3) == b"TAG"), 1 << 14
    while data := read_at(file, offset, stride + _SYNC_FRAME_COUNT * _MAX_FRAME_BYTES):
        step = stride
        for match in _FRAME_OR_TAG_PATTERN.finditer(data, 0, stride + 2):
            position = match.start()
            if length := get_id3_length(data[position : position + 10]):
                # Skip a tag between concatenated files: its cover image may contain false syncs.
                if offset + position == start_offset + tag_bytes:
                    tag_bytes, step = tag_bytes + length, position + length
                    break
            elif sample_rate := RATES_BY_HEADER.get(data[position : position + 3]):
                frame_offsets = _scan_frame_offsets(data, position, sample_rate, _SYNC_FRAME_COUNT)
                if len(frame_offsets) > _SYNC_FRAME_COUNT:
                    invalid_bytes = max(0, offset + position - start_offset - tag_bytes)
                    return offset + position, sample_rate, invalid_bytes
        offset += step
    return None
