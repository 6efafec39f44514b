"""Setting the true time of the running boot, and redating the recordings of an earlier one."""

import time

from roomtone.common.context import AppContext
from roomtone.common.recorder_time import get_current_time
from roomtone.common.service_locks import ServiceRunningError, acquire_service_lock
from roomtone.common.times import format_duration
from roomtone.operations.edits.apply import apply_edit
from roomtone.operations.edits.dates import RedateBoot
from roomtone.pipeline.reader import open_reader
from roomtone.storage.boots import Boot, list_boots
from roomtone.storage.connection import has_database
from roomtone.storage.timelines import REMOTE_SOURCE_SEPARATOR
from roomtone_device.capture import recorder_clock, state
from roomtone_device.errors import RoomtoneError
from roomtone_device.protocol.messages import MAX_SECONDS, Message, encode_message
from roomtone_device.system import clock
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY
from roomtone_device.timestamps.timebase import MIN_STEP_SECONDS
from roomtone_device.transport.spool import Spool
lazy from roomtone.operations.spools import drain_spools
lazy from roomtone.pipeline.writer import open_writer

_MIN_TIMESTAMP = 946_684_800  # The year 2000.
_MAX_TIMESTAMP = MAX_SECONDS - 3650 * SECONDS_PER_DAY  # Later frames must stay within the limit.
_MAX_STATED_ERROR_SECONDS = 120  # Users state times to the minute.
_CAPTURE_TIMEOUT_SECONDS = 5
_POLL_INTERVAL_SECONDS = 0.05


def set_true_time(context: AppContext, timestamp: float) -> float:
    """State that the current Unix time is `timestamp`, and return the correction in seconds.

    This boot's recordings are shifted and lose their doubt. The system clock is not changed.
    """
    _check_timestamp(timestamp)
    correction = timestamp - get_current_time(context)
    if not clock.is_synchronised():
        context.data_directory.create()
        recorder_clock.save_true_time(context.data_directory.capture_paths, timestamp)
    elif abs(correction) > _MAX_STATED_ERROR_SECONDS:
        raise RoomtoneError(
            "The recorder's clock is synchronised, and the given time differs from it by "
            f"{format_duration(abs(correction))}. Check that time and its timezone."
        )
    else:
        correction = 0
    _shift_running_boot(context)
    _store_spooled_messages(context)
    return correction


def redate_boot(context: AppContext, boot: Boot, start: float) -> None:
    """Shift all recordings of `boot` so that the first begins at the Unix time `start`."""
    _check_timestamp(start)
    shift, paths = start - boot.start, context.data_directory.capture_paths
    is_local = REMOTE_SOURCE_SEPARATOR not in boot.source
    if is_local and boot.boot_id == clock.get_boot_id():
        set_true_time(context, get_current_time(context) + shift)
        return
    now = recorder_clock.get_recorder_time(paths, context.config.microphone)
    if now.is_trusted and (excess := boot.end + shift - now.timestamp) > _MAX_STATED_ERROR_SECONDS:
        raise RoomtoneError(
            f"Boot {boot.boot_id} would end {format_duration(excess)} in the future. "
            "Give the time at which its first recording started."
        )
    _store_spooled_messages(context)  # The edit moves the audio of stored recordings only.
    apply_edit(context, RedateBoot(boot.boot_id, boot.source, shift))


def resolve_boot(context: AppContext, boot_id: str, source: str | None = None) -> Boot:
    with open_reader(context.data_directory) as db:
        matches = [b for b in list_boots(db) if b.boot_id == boot_id and source in (None, b.source)]
    if len(matches) > 1:
        sources = " and ".join(boot.source for boot in matches)
        raise RoomtoneError(f"Boot {boot_id} has the sources {sources}. Choose one with --source.")
    if not matches:
        server = context.config.link.server
        hint = f"Redate it on the server, {server}" if server else "`roomtone clock list` has them"
        raise RoomtoneError(f"There is no boot {boot_id[:40]!r}. {hint}.")
    return matches[0]


def _check_timestamp(timestamp: float) -> None:
    if not _MIN_TIMESTAMP <= timestamp <= _MAX_TIMESTAMP:
        raise RoomtoneError(
            f"The Unix time {timestamp:.0f} is not between the years 2000 and 2232. Check the year."
        )


def _store_spooled_messages(context: AppContext) -> None:
    if has_database(context.data_directory) and not context.config.link.server:
        with open_writer(context) as writer:
            drain_spools(writer)


def _shift_running_boot(context: AppContext) -> None:
    """Spool the clock step of this boot, or wait until a running capture has done so."""
    data_directory = context.data_directory
    if not _is_capture_state_outdated(context):
        return
    spool = Spool(data_directory.spool_directory / "capture")

    def add_to_spool(message: Message) -> None:
        spool.add_batch([encode_message(message)])

    try:
        with acquire_service_lock(data_directory, "capture"):
            paths, settings = data_directory.capture_paths, context.config.microphone
            if capture_state := state.load_state(paths.state):
                recorder_clock.apply_clock_reading(capture_state, paths, settings, add_to_spool)
    except ServiceRunningError:
        # After the timeout, capture applies the stored time once it continues or restarts.
        deadline = time.monotonic() + _CAPTURE_TIMEOUT_SECONDS
        while _is_capture_state_outdated(context) and time.monotonic() < deadline:
            time.sleep(_POLL_INTERVAL_SECONDS)


def _is_capture_state_outdated(context: AppContext) -> bool:
    """Return whether capture has run in this boot, and has not yet applied the true time."""
    capture_state = state.load_state(context.data_directory.capture_state_path)
    if capture_state is None or capture_state.timebase.boot_id != clock.get_boot_id():
        return False
    timebase = capture_state.timebase
    error = timebase.get_timestamp(clock.get_uptime()) - get_current_time(context)
    return not timebase.is_trusted or abs(error) > MIN_STEP_SECONDS
