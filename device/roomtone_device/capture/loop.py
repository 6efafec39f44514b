"""The capture loop: keeps the input stream open unless muted, and detects stream failures."""

import logging
import math
import threading
import time
from collections.abc import Callable
from datetime import tzinfo

from roomtone_device.capture import archive, muting, state
from roomtone_device.capture.errors import MicrophoneError
from roomtone_device.capture.input_check import InputReporter
from roomtone_device.capture.paths import CapturePaths
from roomtone_device.capture.recorder import DEAD_MICROPHONE, Recorder
from roomtone_device.capture.stream import InputStream
from roomtone_device.settings import MicrophoneSettings
from roomtone_device.system import clock
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY

log = logging.getLogger(__name__)

_POLL_INTERVAL_SECONDS = 0.5
_STALL_TIMEOUT_SECONDS = 10
# Some microphones deliver a constant signal after power-up until they are reopened.
_DEAD_SIGNAL_TIMEOUT_SECONDS = 120
_RETENTION_INTERVAL_SECONDS = 3600


class CaptureLoop:
    def __init__(
        self,
        settings: MicrophoneSettings,
        paths: CapturePaths,
        timezone: tzinfo | None,
        recorder: Recorder,
        set_led: Callable[[bool], None],
    ) -> None:
        self._set_led = set_led
        self._settings, self._paths = settings, paths
        self._timezone, self._recorder = timezone, recorder
        self._last_retention_time = -math.inf

    def run(self, stop_event: threading.Event, report_progress: Callable[[], None]) -> None:
        """Capture until `stop_event` is set. After a MicrophoneError, the process must restart."""
        while not stop_event.is_set():
            self._recorder.check_clock()
            self._delete_expired_audio()
            reason = self._get_mute_reason()
            self._set_led(not reason)  # No stream is open here.
            if reason:
                self._recorder.end_recording(reason)
                report_progress()
                stop_event.wait(_POLL_INTERVAL_SECONDS)
            else:
                self._capture_stream(stop_event, report_progress)
        self._recorder.end_recording(state.STOPPED)

    def _capture_stream(
        self, stop_event: threading.Event, report_progress: Callable[[], None]
    ) -> None:
        stream = InputStream(self._settings)
        log.info("Capturing from %s with %s.", stream.name, stream.format)
        self._recorder.set_stream_format(stream.format)
        reporter = InputReporter(self._paths, stream)
        last_block_time = last_signal_time = time.monotonic()
        is_stopping = False
        while not is_stopping:  # The blocks that are queued at a stop are still processed.
            is_stopping = stop_event.wait(_POLL_INTERVAL_SECONDS)
            self._recorder.check_clock()
            blocks = stream.drain_blocks()
            if reason := self._get_mute_reason():  # The blocks of this last interval are discarded.
                log.info("The microphone is closed: %s.", reason)
                stream.close()
                return
            reporter.process_blocks(blocks)
            now = time.monotonic()
            if blocks:
                self._recorder.process_blocks(blocks)
                last_block_time = time.monotonic()
                report_progress()
            elif now - last_block_time > _STALL_TIMEOUT_SECONDS:
                raise MicrophoneError(
                    "microphone stalled or unplugged",
                    f"{stream.name!r} delivered no samples for {_STALL_TIMEOUT_SECONDS} s. "
                    "Plug it in again, or set microphone.device to another input.",
                )
            if self._recorder.state.condition != DEAD_MICROPHONE:
                last_signal_time = now
            elif now - last_signal_time > _DEAD_SIGNAL_TIMEOUT_SECONDS:
                raise MicrophoneError(DEAD_MICROPHONE, self._recorder.state.fault)
            self._delete_expired_audio()

    def _get_mute_reason(self) -> str | None:
        return muting.get_mute_reason(self._paths, self._settings, self._timezone)

    def _delete_expired_audio(self) -> None:
        retention_days = self._settings.keep_audio_days
        if (
            retention_days
            and time.monotonic() - self._last_retention_time > _RETENTION_INTERVAL_SECONDS
        ):
            self._last_retention_time = time.monotonic()
            now = self._recorder.state.timebase.get_timestamp(clock.get_uptime())
            archive.delete_audio_before(self._paths.audio, now - retention_days * SECONDS_PER_DAY)
