"""Decodes any format packet by packet, skipping corrupt packets."""

import math
import os
from collections.abc import Iterator
from typing import cast

import av
import numpy as np

from roomtone_device.audio.blocks import SampleBlock
from roomtone_device.audio.container import SUPPORTED_SAMPLE_RATES, AudioFile
from roomtone_device.audio.formats.byte_ranges import read_at
from roomtone_device.audio.formats.mp4 import SampleTable
from roomtone_device.audio.resampler import MonoResampler
from roomtone_device.features.frame import SAMPLE_RATE
from roomtone_device.features.spectrum import Float32Array
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY

type _Packet = av.Packet[av.AudioStream]

_BATCH_SAMPLES = 1 << 16  # Small frames are batched, as each conversion has a fixed cost.
_PREROLL_SECONDS = 2  # Decoded before the requested start, to initialise the codec state.
_MAX_CONSECUTIVE_FAILURES = 1000  # Demuxer errors with no packet between them.
# Timestamps can differ this much from the sample count without data loss. FLAC's are exact.
_JITTER_SECONDS, _EXACT_JITTER_SECONDS = 0.25, 0.002
_MAX_GAP_SECONDS = SECONDS_PER_DAY
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")


class PacketDecoder:
    def __init__(self, audio_file: AudioFile) -> None:
        self._audio_file = audio_file
        self.is_truncated = _is_truncated(audio_file)
        self.error_count = 0
        self.bytes_read = 0
        self.has_timestamp_drift = False
        self._skip_pts: int | None = None
        self._has_skipped = False

    def read_blocks(self, start: float) -> Iterator[SampleBlock]:
        """Yield blocks positioned by sample count. Timestamps are used only to measure gaps."""
        stream = self._audio_file.stream
        time_base, start_pts = float(stream.time_base), stream.start_time or 0
        jitter = _EXACT_JITTER_SECONDS if stream.cctx.name == "flac" else _JITTER_SECONDS
        declared_seconds = self._audio_file.declared_seconds
        seek_pts = self._get_preroll_pts(start) if start > _PREROLL_SECONDS else None
        sample_table = self._audio_file.sample_table
        packets = (
            self._read_indexed_packets(sample_table, seek_pts or 0)
            if sample_table
            else self._demux_packets(seek_pts)
        )
        seconds, previous_error_count, batcher = 0.0, 0, _FrameBatcher(0)
        for frame in self._decode_packets(packets):
            timestamp = math.nan if frame.pts is None else (frame.pts - start_pts) * time_base
            if self._has_skipped and frame.pts is not None:
                self._has_skipped, seconds, batcher = False, timestamp, _FrameBatcher(0)
                batcher.start_at(round(timestamp * frame.sample_rate), frame.sample_rate)
            elif not abs(timestamp - seconds) <= _EXACT_JITTER_SECONDS:
                # The few samples that a decoder flushes at the end have an arbitrary timestamp.
                self.has_timestamp_drift |= (
                    frame.samples > _EXACT_JITTER_SECONDS * frame.sample_rate
                )
                tolerance = jitter if previous_error_count == self.error_count else 0
                max_timestamp = declared_seconds or seconds + start + _MAX_GAP_SECONDS
                if seconds + tolerance < timestamp < max_timestamp:
                    yield batcher.finish()
                    seconds, batcher = timestamp, _FrameBatcher(round(timestamp * SAMPLE_RATE))
            previous_error_count = self.error_count
            seconds += frame.samples / frame.sample_rate
            if block := batcher.push(frame):
                yield block
        yield batcher.finish()

    def skip_to(self, position: int) -> None:
        """Discard packets without decoding them, up to the pre-roll of sample `position`."""
        self._skip_pts = self._get_preroll_pts(position / SAMPLE_RATE)

    def _should_skip(self, pts: int | None) -> bool:
        should_skip = pts is not None and self._skip_pts is not None and pts < self._skip_pts
        self._has_skipped |= should_skip
        return should_skip

    def _get_preroll_pts(self, seconds: float) -> int:
        stream = self._audio_file.stream
        return (stream.start_time or 0) + int(
            (seconds - _PREROLL_SECONDS) / float(stream.time_base)
        )

    def _decode_packets(self, packets: Iterator[_Packet]) -> Iterator[av.AudioFrame]:
        codec = self._audio_file.stream.cctx
        codec.thread_count = 1  # A packet decodes faster than it passes between threads.
        decode = codec.decode
        amr_filter = _AmrPacketFilter()
        if self._audio_file.container.format.name == "amr":
            packets = filter(amr_filter.accept_packet, packets)
        for packet in packets:
            if self._skip_pts is not None:
                if self._should_skip(packet.pts):
                    continue
                self._skip_pts = None
                if self._has_skipped:
                    codec.flush_buffers()
            try:
                frames = decode(packet)
            except av.FFmpegError:
                self.error_count += 1
                continue
            for frame in frames:
                if frame.sample_rate in SUPPORTED_SAMPLE_RATES:
                    yield frame
        self.is_truncated |= amr_filter.invalid_bytes > 0

    def _demux_packets(self, seek_pts: int | None) -> Iterator[_Packet]:
        container, stream, failure_count = self._audio_file.container, self._audio_file.stream, 0
        if seek_pts is not None:
            try:
                container.seek(seek_pts, stream=stream)
            except av.FFmpegError:
                container.seek(0)  # Past the end, or no seek index: read from the start instead.
        while failure_count < _MAX_CONSECUTIVE_FAILURES:
            try:
                for packet in container.demux(stream):
                    failure_count, self.bytes_read = 0, packet.pos or self.bytes_read
                    yield packet
                return
            except av.FFmpegError:
                self.error_count += 1
                failure_count += 1
        self.is_truncated = True

    def _read_indexed_packets(self, sample_table: SampleTable, seek_pts: int) -> Iterator[_Packet]:
        file_size = self._audio_file.size
        with os.fdopen(sample_table.file.fileno(), "rb", closefd=False) as buffered_file:
            for offset, size, pts in sample_table.iterate_packets():
                if pts >= seek_pts and offset + size <= file_size and not self._should_skip(pts):
                    self.bytes_read = buffered_file.seek(offset)
                    packet = cast(_Packet, av.Packet(buffered_file.read(size)))
                    packet.pts = pts
                    yield packet


class _AmrPacketFilter:
    """Drops invalid AMR packets, and shifts later timestamps by the duration of the lost bytes.

    AMR has no timestamps. FFmpeg derives them by counting packets, including invalid ones.
    """

    def __init__(self) -> None:
        self._resync_countdown = self.invalid_bytes = self._valid_bytes = self._valid_ticks = 0
        self._next_pts: int | None = None

    def accept_packet(self, packet: _Packet) -> bool:
        if not packet.size or packet.pts is None:
            return True
        # In a valid header the padding bits are 0 and the quality bit is 1 (RFC 4867, section 5.3).
        # Random bytes often pass this test once, but rarely three times in a row.
        self._resync_countdown = (
            max(0, self._resync_countdown - 1) if bytes(packet)[0] & 0x87 == 0x04 else 3
        )
        if self._resync_countdown:
            self.invalid_bytes += packet.size
            return False
        lost_ticks = self.invalid_bytes * self._valid_ticks // max(1, self._valid_bytes)
        packet.pts = packet.pts if self._next_pts is None else self._next_pts + lost_ticks
        self._next_pts, self.invalid_bytes = packet.pts + (packet.duration or 0), 0
        self._valid_bytes += packet.size
        self._valid_ticks += packet.duration or 0
        return True


class _FrameBatcher:
    """Resamples a contiguous sequence of decoded frames in batches."""

    def __init__(self, position: int) -> None:
        self._position = position
        self._fifo = av.AudioFifo()
        self._resampler = MonoResampler()

    def start_at(self, first_sample: int, sample_rate: int) -> None:
        """Continue from input index `first_sample`, with the resampling phase of the whole file."""
        self._position = self._resampler.start_at(first_sample, sample_rate).end

    def push(self, frame: av.AudioFrame) -> SampleBlock | None:
        if frame.samples >= _BATCH_SAMPLES:
            return self._build_block(self._drain_fifo(), self._resampler.push(frame))
        frame.pts = None  # Otherwise AudioFifo requires exactly contiguous timestamps.
        try:
            self._fifo.write(frame)
        except ValueError:  # The sample rate or channel layout changed.
            buffered, self._fifo = self._drain_fifo(), av.AudioFifo()
            return self._build_block(buffered, self._resampler.push(frame))
        return (
            self._build_block(self._drain_fifo()) if self._fifo.samples >= _BATCH_SAMPLES else None
        )

    def finish(self) -> SampleBlock:
        return self._build_block(self._drain_fifo(), self._resampler.flush())

    def _drain_fifo(self) -> Float32Array:
        frame = self._fifo.read()
        return self._resampler.push(frame) if frame else np.empty(0, np.float32)

    def _build_block(self, *blocks: Float32Array) -> SampleBlock:
        block = SampleBlock(
            self._position, np.concatenate(blocks) if len(blocks[0]) else blocks[-1]
        )
        self._position = block.end
        return block


def _is_truncated(audio_file: AudioFile) -> bool:
    """Detect truncation in the formats whose duration FFmpeg derives from the remaining data."""
    if audio_file.wave:
        return audio_file.wave.is_truncated
    if audio_file.container.format.name == "ogg":
        # The last page has the end-of-stream flag and declares its length, which is under 64 kB.
        tail = read_at(audio_file.file, max(0, audio_file.size - (1 << 16)), 1 << 16)
        page = tail[tail.rfind(b"OggS\0") :]
        if len(page) < 27 or not page[5] & 4:
            return True
        return len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
    if audio_file.container.format.name == "asf":
        # The File Properties object has the file size after its GUID, its length and a second GUID.
        properties = read_at(audio_file.file, 0, 1 << 16).partition(_ASF_FILE_PROPERTIES)[2]
        return int.from_bytes(properties[24:32], "little") > audio_file.size
    return False
