"""The health report, from the service locks, capture's state, the spools and the database."""

import sqlite3
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypedDict

from roomtone.common.context import AppContext
from roomtone.common.service_locks import SERVICE_NAMES, is_service_running, set_service_in_use
from roomtone.common.times import format_iso
from roomtone.operations import health_checks
from roomtone.operations.recovery import list_corrupt_databases
from roomtone.pipeline.reader import open_reader
from roomtone.storage.connection import has_database
from roomtone.storage.gaps import list_gaps
from roomtone.storage.records import Gap, JsonObject
from roomtone.storage.sources import SourceSummary, summarize_sources
from roomtone.storage.timelines import QueryFilter
from roomtone.storage.uploads import count_uploads_by_state, find_last_upload_failure
from roomtone.transport.rejected import list_rejected_files
from roomtone_device.capture import archive, muting, pause, state
from roomtone_device.capture.recorder_clock import get_recorder_time
from roomtone_device.system import clock
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY
from roomtone_device.transport.spool import measure_backlog


class ClockStatus(TypedDict):
    now: str | None
    synchronised: bool
    doubted: bool
    """Whether new microphone frames get a doubtful date. `set_true_time` clears it."""


class Status(TypedDict):
    """The JSON object that `roomtone status` prints."""

    ok: bool
    problems: list[str]
    services: dict[str, bool]
    """Whether each of capture, watch and detect is running."""
    frames: int
    newest_frame: str | None
    microphone: str
    """`listening`, `starting`, `not running`, or why the microphone is closed."""
    paused: bool
    paused_until: str | None
    audio: str
    backlog: int
    rejected: int
    """The number of files that hold rejected messages."""
    gaps: list[JsonObject]
    files: dict[str, int]
    recorders: dict[str, str | None]
    free_mb: int
    clock: ClockStatus
    data: str


@dataclass(frozen=True)
class _DatabaseSummary:
    sources: list[SourceSummary] = field(default_factory=list)
    upload_counts: dict[str, int] = field(default_factory=dict)
    gaps: list[Gap] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def get_status(context: AppContext) -> Status:
    """Return the report. Each entry of `problems` names a fault and the next step."""
    timezone, data_directory = context.timezone, context.data_directory
    settings, paths = context.config.microphone, data_directory.capture_paths
    root, now = data_directory.root, get_recorder_time(paths, settings)
    capture = state.load_state(paths.state)
    services = {name: is_service_running(data_directory, name) for name in SERVICE_NAMES}
    pause_end = pause.get_pause_end(paths.pause)
    if pause_end is not None:  # It is on the system clock.
        pause_end += now.timestamp - time.time()
    mute_reason = muting.get_mute_reason(paths, settings, timezone)
    microphone = mute_reason or _describe_microphone(capture, is_running=services["capture"])
    backlog, oldest_spool_time = measure_backlog(data_directory.spool_directory)
    rejected_paths = list_rejected_files(data_directory)
    free_mb = archive.get_free_mb(next(path for path in (root, *root.parents) if path.exists()))
    database = _summarize_database(context, now.timestamp)
    backlog_age = time.time() - oldest_spool_time if oldest_spool_time else 0
    problems = [
        *database.problems,
        *_check_recording(context, capture, services, microphone, database.sources),
        *health_checks.check_backlog(context, backlog, backlog_age),
        *health_checks.check_rejected_files(rejected_paths),
        *health_checks.check_free_space(context, free_mb, has_capture=capture is not None),
    ]
    frame_ends = [source.last_frame_end for source in database.sources if source.last_frame_end]
    audio_state = "stopped" if free_mb < settings.min_free_mb else "kept"
    return Status(
        ok=not problems,
        problems=problems,
        services=services,
        frames=sum(source.frame_count for source in database.sources),
        newest_frame=format_iso(max(frame_ends, default=None), timezone),
        microphone=microphone,
        paused=pause_end is not None,
        paused_until=format_iso(pause_end, timezone) if pause_end != pause.INDEFINITE else None,
        audio=audio_state if settings.keep_audio else "off",
        backlog=backlog,
        rejected=len(rejected_paths),
        gaps=[gap.to_dict(timezone) for gap in database.gaps],
        files=database.upload_counts,
        recorders={
            source.source: format_iso(source.last_frame_end, timezone)
            for source in database.sources
            if source.is_microphone
        },
        free_mb=round(free_mb),
        clock=ClockStatus(
            now=format_iso(now.timestamp, timezone),
            synchronised=clock.is_synchronised(),
            doubted=not now.is_trusted and state.is_microphone_in_use(capture),
        ),
        data=str(root),
    )


def dismiss_stopped_services(context: AppContext, names: Iterable[str] = SERVICE_NAMES) -> None:
    """Stop reporting those services in `names` that are not running, until their next start."""
    data_directory = context.data_directory
    for name in names:
        if is_service_running(data_directory, name):
            continue
        if name == "capture":
            state.mark_not_in_use(data_directory.capture_state_path)
        else:
            set_service_in_use(data_directory, name, is_in_use=False)


def _describe_microphone(capture: state.CaptureState | None, *, is_running: bool) -> str:
    """Correct the stored condition, which outlasts a kill and lags a start or a resume."""
    if capture and capture.fault:
        return capture.condition
    if is_running:
        return state.LISTENING if capture and capture.condition == state.LISTENING else "starting"
    if capture is None:
        return "never started"
    return "not running" if state.is_microphone_in_use(capture) else state.NOT_IN_USE


def _summarize_database(context: AppContext, now: float) -> _DatabaseSummary:
    problems = [
        f"The database was corrupt, and is kept as {path}. Its readable rows were salvaged. "
        "Move that file away to clear this."
        for path in list_corrupt_databases(context.data_directory)
    ]
    try:
        with open_reader(context.data_directory) as db:
            problems += health_checks.check_last_upload(find_last_upload_failure(db))
            gaps = list_gaps(db, QueryFilter(now - SECONDS_PER_DAY))
            return _DatabaseSummary(
                summarize_sources(db), count_uploads_by_state(db), gaps, problems
            )
    except sqlite3.DatabaseError as error:
        problems.append(f"The database cannot be read: {error}. Restart the detector to repair it.")
        return _DatabaseSummary(problems=problems)


def _check_recording(
    context: AppContext,
    capture: state.CaptureState | None,
    services: dict[str, bool],
    microphone: str,
    sources: list[SourceSummary],
) -> list[str]:
    """Return the reasons why new frames do not reach the diary."""
    required_names = health_checks.list_required_services(context, capture)
    stopped_names = [name for name in required_names if not services[name]]
    problems = []
    if capture and capture.fault and microphone == capture.condition:
        problems.append(capture.fault)
        if "capture" in stopped_names:  # It exits after a fault, and is restarted.
            stopped_names.remove("capture")
    problems += health_checks.check_services(stopped_names, is_any_running=any(services.values()))
    if capture and microphone == state.LISTENING:
        problems += health_checks.check_microphone_frames(context, capture, sources, time.time())
    elif microphone == muting.CLOCK_NOT_SET and "capture" in required_names:
        problems.append(
            "The microphone is closed, because quiet hours are set and the clock is not "
            "synchronised. Join a network, or state the time with `roomtone clock set`."
        )
    elif required_names and "capture" not in required_names:
        problems += health_checks.check_idle_time(sources, time.time())
    is_unused = not (has_database(context.data_directory) or capture or required_names)
    if is_unused and microphone != muting.PAUSED and not context.config.link.server:
        problems.append("Nothing is recorded yet. Start `roomtone run`, or `ingest` a file.")
    return problems
