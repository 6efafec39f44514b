"""Converts input blocks to timestamped frame messages, starting a new recording after each gap."""

import logging
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from roomtone_device.audio.resampler import MonoResampler
from roomtone_device.capture import archive, state
from roomtone_device.capture.input_format import InputFormat
from roomtone_device.capture.paths import CapturePaths
from roomtone_device.capture.recorder_clock import apply_clock_reading
from roomtone_device.capture.stream import InputBlock
from roomtone_device.features.frame import FRAME_SECONDS
from roomtone_device.features.framer import MinuteBuffer, compute_frame
from roomtone_device.features.spectrum import Float32Array
from roomtone_device.features.speech_muting import mute_speech
from roomtone_device.protocol.messages import FrameMessage, Message
from roomtone_device.settings import MicrophoneSettings
from roomtone_device.system import clock

log = logging.getLogger(__name__)

# A signal that is constant for this long indicates a dead or muted microphone.
_MAX_CONSTANT_SECONDS = 10
# If the sample count lags the clock by more than this, samples were lost, as in a suspend.
_MAX_LAG_SECONDS = 3
# Overflows within this interval share one gap, so that frames are long enough for statistics.
_MIN_RECORDING_SECONDS = 10
_MAX_PENDING_BLOCKS = 32  # Resampling has a fixed cost per call, so blocks are batched.
DEAD_MICROPHONE = "dead microphone"


@dataclass
class _Recording:
    key: str
    position: float
    gap_cause: str
    last_frame_uptime: float
    seconds: float = 0  # Total duration of the samples received.
    buffered_seconds: float = 0


class Recorder:
    def __init__(
        self, settings: MicrophoneSettings, paths: CapturePaths, send: Callable[[Message], None]
    ) -> None:
        self._settings, self._paths, self._send = settings, paths, send
        self.state = state.load_state(paths.state) or state.CaptureState()
        if self.state.condition == state.LISTENING:
            is_same_boot = self.state.timebase.boot_id == clock.get_boot_id()
            self.state.condition = "capture was killed" if is_same_boot else "power cut"
            self._save_state()
        self._recording: _Recording | None = None
        self._resampler, self._minute_buffer = MonoResampler(), MinuteBuffer()
        self._stream_format = InputFormat()
        self._pending_blocks: list[InputBlock] = []
        self._constant_blocks: list[InputBlock] = []
        self._dead_seconds = 0.0
        self._last_block_uptime = 0.0  # When the last signal block arrived.
        self._has_overflowed = False

    def set_stream_format(self, stream_format: InputFormat) -> None:
        """Set the format of the blocks of a newly opened stream."""
        self._stream_format = stream_format
        self.state.expected_from = time.time()
        self._save_state()

    def process_blocks(self, blocks: list[InputBlock]) -> None:
        for block in blocks:
            if self._stream_format.is_constant(block.data):
                self._process_constant_block(block)
                continue
            deferred_blocks, self._constant_blocks = self._constant_blocks, []
            for signal_block in (*deferred_blocks, block):
                self._process_signal_block(signal_block)

    def end_recording(self, cause: str, fault: str = "") -> None:
        """Emit the last partial frame, and start a gap with `cause`. `fault` is the error text."""
        self._convert_pending_blocks()
        for minute in (
            *self._minute_buffer.push(self._resampler.flush()),
            *self._minute_buffer.flush(),
        ):
            self._emit_frame(minute)
        self._recording, self._constant_blocks, self._has_overflowed = None, [], False
        if (cause, fault) != (self.state.condition, self.state.fault):
            self.state.condition, self.state.fault = cause, fault
            self._save_state()

    def _process_constant_block(self, block: InputBlock) -> None:
        """Defer `block` until the signal resumes or `_MAX_CONSTANT_SECONDS` have passed."""
        if self._dead_seconds:
            self._dead_seconds += self._get_block_seconds(block)
            return
        self._constant_blocks.append(block)
        seconds = len(self._constant_blocks) * self._get_block_seconds(block)
        if seconds >= _MAX_CONSTANT_SECONDS:
            fault = "The microphone delivers a constant signal. Unmute it, or plug it in again."
            log.warning(fault)
            self.end_recording(DEAD_MICROPHONE, fault)
            self._dead_seconds = seconds

    def _process_signal_block(self, block: InputBlock) -> None:
        seconds, timebase = self._get_block_seconds(block), self.state.timebase
        if recording := self._recording:
            self._has_overflowed |= block.after_overflow
            expected_uptime = (
                timebase.position - timebase.drift + recording.buffered_seconds + seconds
            )
            if block.uptime - expected_uptime > _MAX_LAG_SECONDS:
                self.end_recording("overflow" if self._has_overflowed else "suspended or stalled")
            elif self._has_overflowed and recording.seconds >= _MIN_RECORDING_SECONDS:
                log.warning("Samples were lost in an input overflow. Check the CPU load.")
                self.end_recording("overflow")
        recording = self._recording or self._start_recording(block.uptime - seconds)
        self._pending_blocks.append(block)
        self._last_block_uptime = block.uptime
        recording.seconds += seconds
        recording.buffered_seconds += seconds
        if (
            recording.buffered_seconds >= FRAME_SECONDS
            or len(self._pending_blocks) >= _MAX_PENDING_BLOCKS
        ):
            self._convert_pending_blocks()

    def _start_recording(self, uptime: float) -> _Recording:
        timebase = self.state.timebase
        self.check_clock()
        min_position = timebase.position + self._dead_seconds
        timebase.position = max(min_position, timebase.start_recording(uptime))
        key = f"{timebase.boot_id}-{os.urandom(6).hex()}"
        self._recording = _Recording(key, timebase.position, self.state.condition, uptime)
        self.state.condition, self.state.fault, self._dead_seconds = state.LISTENING, "", 0
        self.state.expected_from = time.time()
        self._save_state()
        return self._recording

    def _convert_pending_blocks(self) -> None:
        if not self._pending_blocks:
            return
        data, self._pending_blocks = b"".join(block.data for block in self._pending_blocks), []
        frame = self._stream_format.create_frame(data)
        for minute in self._minute_buffer.push(self._resampler.push(frame)):
            self._emit_frame(minute)

    def _emit_frame(self, samples: Float32Array) -> None:
        assert self._recording
        uptime = self._last_block_uptime
        recording, timebase, frame = self._recording, self.state.timebase, compute_frame(samples)
        self.check_clock()
        # The first frame defines the origin, and input faster than real time is not slewed.
        is_real_time = uptime - recording.last_frame_uptime > 0.9 * frame.seconds
        should_slew = is_real_time and timebase.position > recording.position and frame.seconds > 1
        offset = (
            timebase.position_frame(frame.seconds, uptime, slew=should_slew) - recording.position
        )
        recording.buffered_seconds -= frame.seconds
        recording.last_frame_uptime = uptime
        self.state.last_frame_at = time.time()
        self._save_state()

        origin, offset = timebase.boot_time + recording.position, round(offset, 4)
        path = archive.get_audio_path(self._paths.audio, recording.key, offset)
        self._archive_audio(path, samples, origin + offset)
        self._send(
            FrameMessage(
                self._settings.source,
                recording.key,
                origin,
                offset,
                frame.seconds,
                frame.pack(),
                timebase.boot_id,
                timebase.boot_time,
                recording.gap_cause,
                not timebase.is_trusted,
                frame.speech_mask,
                frame.fingerprint,
            )
        )

    def _archive_audio(self, path: Path, samples: Float32Array, start: float) -> None:
        if not self._settings.keep_audio:
            return
        if self._settings.mute_speech:
            samples = mute_speech(samples)
        try:
            if archive.get_free_mb(self._paths.state.parent) >= self._settings.min_free_mb:
                archive.write_audio(path, samples, start)
            else:
                log.warning("Free space is below min_free_mb: storing frames, but no audio.")
        except OSError as error:
            log.warning("Cannot archive audio (%s). Frames are still stored.", error.strerror)

    def check_clock(self) -> None:
        apply_clock_reading(self.state, self._paths, self._settings, self._send)

    def _get_block_seconds(self, block: InputBlock) -> float:
        return self._stream_format.get_seconds(block.data)

    def _save_state(self) -> None:
        state.save_state(self._paths.state, self.state)
