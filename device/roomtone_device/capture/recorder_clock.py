"""The clock that dates microphone frames: the system's, unless the user has stated the true time.

The services may not set the system clock, so the stated time is kept as an offset from it.
"""

import logging
import time
from collections.abc import Callable
from copy import copy
from typing import NamedTuple

import msgspec

from roomtone_device.capture import archive, state
from roomtone_device.capture.paths import CapturePaths
from roomtone_device.protocol.messages import ClockStepMessage, Message
from roomtone_device.settings import MicrophoneSettings
from roomtone_device.system import clock
from roomtone_device.system.files import write_atomically
from roomtone_device.timestamps.timebase import MIN_STEP_SECONDS, SystemClockReading, Timebase

log = logging.getLogger(__name__)


class RecorderTime(NamedTuple):
    timestamp: float
    is_trusted: bool


class _StatedTime(msgspec.Struct):
    boot_id: str
    system_boot_time: float
    """The system's boot time at the statement. A later step of the system clock supersedes it."""
    true_boot_time: float


def save_true_time(paths: CapturePaths, timestamp: float) -> None:
    """Store that the current Unix time is `timestamp`, for the rest of this boot."""
    stated = _StatedTime(clock.get_boot_id(), clock.get_boot_time(), timestamp - clock.get_uptime())
    write_atomically(paths.true_time, msgspec.json.encode(stated))


def get_recorder_time(paths: CapturePaths, settings: MicrophoneSettings) -> RecorderTime:
    """Return the timestamp that capture would give to a sample now, whether or not it runs."""
    reading, capture_state = _read_clock(paths, settings), state.load_state(paths.state)
    is_same_boot = capture_state and capture_state.timebase.boot_id == reading.boot_id
    timebase = capture_state.timebase if capture_state and is_same_boot else Timebase()
    timebase.update_clock(reading)
    return RecorderTime(timebase.get_timestamp(reading.uptime), timebase.is_trusted)


def apply_clock_reading(
    capture_state: state.CaptureState,
    paths: CapturePaths,
    settings: MicrophoneSettings,
    send: Callable[[Message], None],
) -> None:
    """Update `capture_state` from the clock, and `send` any step or gain of trust."""
    timebase, previous = capture_state.timebase, copy(capture_state.timebase)
    step = timebase.update_clock(_read_clock(paths, settings))
    if timebase.boot_id != previous.boot_id:
        state.save_state(paths.state, capture_state)
    elif step or timebase.is_trusted != previous.is_trusted:
        log.info("The clock was set; shifting this boot's timestamps by %+.0f s.", step)
        boot_times = previous.boot_time, timebase.boot_time
        send(
            ClockStepMessage(
                settings.source, timebase.boot_id, *boot_times, not timebase.is_trusted
            )
        )
        capture_state.expected_from = time.time()  # The step is no delay in the frames.
        state.save_state(paths.state, capture_state)
        archive.shift_file_times(paths.audio, timebase.boot_id, step)


def _read_clock(paths: CapturePaths, settings: MicrophoneSettings) -> SystemClockReading:
    boot_id, boot_time, uptime = clock.get_boot_id(), clock.get_boot_time(), clock.get_uptime()
    if clock.is_synchronised():
        return SystemClockReading(boot_id, boot_time, uptime, is_verified=True)
    stated = _load_stated_time(paths)
    if (
        stated
        and stated.boot_id == boot_id
        and abs(stated.system_boot_time - boot_time) < MIN_STEP_SECONDS
    ):
        return SystemClockReading(boot_id, stated.true_boot_time, uptime, is_verified=True)
    is_persistent = settings.trust_clock or clock.matches_hardware_clock()
    return SystemClockReading(boot_id, boot_time, uptime, is_persistent=is_persistent)


def _load_stated_time(paths: CapturePaths) -> _StatedTime | None:
    try:
        return msgspec.json.decode(paths.true_time.read_bytes(), type=_StatedTime)
    except FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError:
        return None
