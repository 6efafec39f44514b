"""The checks of the health report. Each yields problems that name the cause and the next step."""

from collections.abc import Iterator
from pathlib import Path

from roomtone.common.context import AppContext
from roomtone.common.service_locks import is_service_in_use, is_service_running
from roomtone.common.times import format_duration
from roomtone.storage.sources import SourceSummary
from roomtone.storage.timelines import REMOTE_SOURCE_SEPARATOR
from roomtone_device.capture import state
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY

# A frame is due every minute, and a restart may lose one.
_STALE_AFTER_SECONDS = 200
# Uploads and linked recorders deliver irregularly.
_MAX_IDLE_SECONDS = 14 * SECONDS_PER_DAY
_MIN_DATABASE_FREE_MB = 20
_CONSEQUENCES_BY_SERVICE = {
    "capture": "the microphone is not recorded",
    "watch": "uploads are not ingested",
    "detect": "new frames wait in the spool",
}


def list_required_services(context: AppContext, capture: state.CaptureState | None) -> list[str]:
    """Return the services that should run. A diary that only `ingest` fills needs none."""
    link, data_directory = context.config.link, context.data_directory
    names = ["capture"] if state.is_microphone_in_use(capture) else []
    if is_service_in_use(data_directory, "watch"):
        names.append("watch")
    is_server = link.listen and is_service_in_use(data_directory, "detect")
    return [*names, "detect"] if (names or is_server) and not link.server else names


def check_services(stopped_names: list[str], *, is_any_running: bool) -> Iterator[str]:
    if stopped_names and not is_any_running:
        yield (
            "No service is running, so nothing is recorded. Start `roomtone run`. If you no "
            "longer use the services, `roomtone status --dismiss` clears this."
        )
        return
    for name in stopped_names:
        yield (
            f"The {name} service is not running, so {_CONSEQUENCES_BY_SERVICE[name]}. "
            f"Start `roomtone {name}`."
        )


def check_microphone_frames(
    context: AppContext, capture: state.CaptureState, sources: list[SourceSummary], now: float
) -> Iterator[str]:
    """Check that a running capture with an open microphone delivers frames."""
    age = now - max(capture.expected_from, capture.last_frame_at or 0)
    if age > _STALE_AFTER_SECONDS:
        yield (
            f"The capture service runs, but has computed no frame for {format_duration(age)}. "
            "Restart it."
        )
    elif not context.config.link.server and is_service_running(context.data_directory, "detect"):
        commit_times = [
            source.last_commit_time
            for source in sources
            if source.is_microphone and REMOTE_SOURCE_SEPARATOR not in source.source
        ]
        age = now - max([capture.expected_from, *commit_times])
        if age > _STALE_AFTER_SECONDS:
            yield (
                f"The detect service runs, but has committed no frame for {format_duration(age)}. "
                "Restart it; its log has the cause."
            )


def check_idle_time(sources: list[SourceSummary], now: float) -> Iterator[str]:
    """Check that services that wait for uploads or linked recorders still receive some."""
    age = now - max((source.last_commit_time for source in sources), default=now)
    if age > _MAX_IDLE_SECONDS:
        yield (
            f"No frame has arrived for {format_duration(age)}. Check that the pocket recorder "
            "or linked recorder still records, and that its files or frames reach this machine."
        )


def check_backlog(context: AppContext, frame_count: int, age: float) -> Iterator[str]:
    if age <= _STALE_AFTER_SECONDS:
        return
    if server := context.config.link.server:
        hint = f"Check that {server} is running and reachable."
    elif is_service_running(context.data_directory, "detect"):
        hint = "Start or restart the service that spooled them, `roomtone capture` or `watch`."
    else:
        hint = "The detect service is not running. Start `roomtone run`."
    yield f"{frame_count} frames have been spooled for up to {format_duration(age)}. {hint}"


def check_last_upload(failure: tuple[str, str] | None) -> Iterator[str]:
    """Report the `failure`, a path and a reason, for as long as its file exists."""
    if failure and Path(failure[0]).exists():
        path, reason = failure
        yield (
            f"The last upload, {path}, failed: {reason.rstrip('.')}. "
            "Replace or remove the file, or run `roomtone retry`."
        )


def check_rejected_files(paths: list[Path]) -> Iterator[str]:
    if paths:
        directories = " and ".join(sorted({str(path.parent) for path in paths}))
        yield (
            f"Some messages were rejected, and are not in the diary. They are kept in "
            f"{directories}, as {len(paths)} .damaged file(s), and the log has the reasons. "
            "Move those files away to clear this."
        )


def check_free_space(context: AppContext, free_mb: float, *, has_capture: bool) -> Iterator[str]:
    settings = context.config.microphone
    if free_mb < _MIN_DATABASE_FREE_MB:
        yield f"The disk is full, with {free_mb:.0f} MB free. Free some space at once."
    elif has_capture and settings.keep_audio and free_mb < settings.min_free_mb:
        yield (
            f"Audio is not being kept, because only {free_mb:.0f} MB of the disk is free; frames "
            "still are. Free some space, or set microphone.keep_audio_days."
        )
