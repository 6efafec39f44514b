"""Decides whether the microphone must be closed."""

from datetime import datetime, tzinfo

from roomtone_device.capture.paths import CapturePaths
from roomtone_device.capture.pause import get_pause_end
from roomtone_device.capture.recorder_clock import get_recorder_time
from roomtone_device.settings import MicrophoneSettings
from roomtone_device.timestamps.quiet_hours import is_in_quiet_hours

PAUSED = "paused"
QUIET_HOURS = "quiet hours"
CLOCK_NOT_SET = "clock not set"


def get_mute_reason(
    paths: CapturePaths, settings: MicrophoneSettings, timezone: tzinfo | None
) -> str | None:
    """Return why the input stream must be closed now, or None if capture is allowed."""
    if get_pause_end(paths.pause) is not None:
        return PAUSED
    if not settings.quiet_hours:
        return None
    now = get_recorder_time(paths, settings)
    if is_in_quiet_hours(settings.quiet_hours, datetime.fromtimestamp(now.timestamp, timezone)):
        return QUIET_HOURS
    return None if now.is_trusted else CLOCK_NOT_SET  # Any hour may be a quiet one.
