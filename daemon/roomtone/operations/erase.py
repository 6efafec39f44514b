"""The `forget` operation: permanently erases frames, audio, and all that was derived from them."""

import sqlite3
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from roomtone.common.context import AppContext
from roomtone.common.disk_reserve import release_reserve
from roomtone.common.erasures import Erasure, extend_journal
from roomtone.operations.recovery import list_retired_databases
from roomtone.pipeline.reader import open_reader
from roomtone.storage.connection import has_database
from roomtone.storage.integrity import is_disk_full_error
from roomtone.storage.recordings import list_unreliably_dated_recordings
from roomtone.storage.sources import list_source_names
from roomtone.storage.timelines import QueryFilter
from roomtone.storage.uploads import list_upload_paths
from roomtone_device.capture.recorder_clock import get_recorder_time
from roomtone_device.capture.state import load_state
from roomtone_device.errors import RoomtoneError
from roomtone_device.system import clock
from roomtone_device.system.files import shred_file
lazy from roomtone.operations.spool_erasure import erase_spooled_frames
lazy from roomtone.operations.spools import drain_spools
lazy from roomtone.pipeline.erasure import apply_journal
lazy from roomtone.pipeline.forgotten_audio import list_forgotten_audio
lazy from roomtone.pipeline.writer import open_writer
lazy from roomtone.publishing.publisher import refresh_retained_places

# A temporary file that is older than this was left by a killed process.
_MAX_WRITE_SECONDS = 10


@dataclass(frozen=True)
class UnreachedRecording:
    """A recording that may hold part of the span, because its date is doubtful or unknown."""

    source: str
    path: str | None
    origin: float | None
    seconds: float
    date_doubt: str


@dataclass
class EraseResult:
    frame_count: int = 0
    place_names: list[str] = field(default_factory=list)
    """The names that were removed, because their place has no other visit."""
    unmodified_paths: list[str] = field(default_factory=list)
    """Files that may contain part of the span, for the user to delete."""
    unreached_recordings: list[UnreachedRecording] = field(default_factory=list)
    is_broker_stale: bool = False
    """Whether the MQTT broker may still retain an erased episode."""


def erase_span(context: AppContext, query_filter: QueryFilter) -> EraseResult:
    """Erase each frame that overlaps the filter's range, and any that is dated into it later."""
    start, end = query_filter.start, query_filter.end
    now, boot, is_doubtful = _read_recorder_clock(context)
    sources = _add_other_names(context, query_filter.sources)
    spans = [Erasure(start, end, source) for source in sources or [None]]
    if start < now:  # `pause` covers the future.
        persistent = [Erasure(start, min(end, now), span.source, None, *boot) for span in spans]
    else:  # A time that a doubtful clock has not reached may be a true time in the past.
        persistent = spans if is_doubtful else []
    result = _apply_erasures(context, persistent, spans)
    with open_reader(context.data_directory) as db:
        result.unreached_recordings = [
            UnreachedRecording(
                r.source,
                next(iter(list_upload_paths(db, r.id)), None),
                r.origin,
                r.seconds,
                r.date_doubt,
            )
            for r in list_unreliably_dated_recordings(db)
            if not sources or r.source in sources
        ]
    return result


def erase_offsets(context: AppContext, recording_key: str, start: float, end: float) -> EraseResult:
    """Erase the frames from the offset `start` to `end` of one recording, dated or not."""
    return _apply_erasures(context, [Erasure(start, end, recording_key=recording_key)], [])


def _add_other_names(context: AppContext, sources: Sequence[str]) -> tuple[str, ...]:
    """Return the present and former names of `sources`. A recorder sends a former one."""
    if not sources:
        return ()
    with open_reader(context.data_directory) as db:
        return tuple(name for source in sources for name in list_source_names(db, source))


def _read_recorder_clock(
    context: AppContext,
) -> tuple[float, tuple[str, float] | tuple[None, None], bool]:
    """Return the recorder's time, this boot's id and boot time, and whether they are doubtful."""
    paths = context.data_directory.capture_paths
    now, state = get_recorder_time(paths, context.config.microphone), load_state(paths.state)
    if state is None or (timebase := state.timebase).boot_id != clock.get_boot_id():
        return now.timestamp, (None, None), False
    # A stopped capture has not applied the latest clock step to its state.
    step_seconds = round(now.timestamp - timebase.get_timestamp(clock.get_uptime()))
    return now.timestamp, (timebase.boot_id, timebase.boot_time + step_seconds), not now.is_trusted


def _apply_erasures(
    context: AppContext, persistent: list[Erasure], transient: list[Erasure]
) -> EraseResult:
    """Journal the `persistent` erasures, and apply them and the `transient` ones to stored data."""
    directory, result = context.data_directory, EraseResult()
    erasures = [*persistent, *transient]
    try:
        with release_reserve(directory):
            if has_database(directory) or not context.config.link.server:
                _erase_from_database(context, persistent, transient, result)
            else:
                extend_journal(directory.erasure_journal_path, persistent)
            _erase_unstored_audio(context, erasures)
            spooled_frames, unreadable_paths = erase_spooled_frames(directory, erasures)
    except sqlite3.OperationalError as error:
        if not is_disk_full_error(error):
            raise
        raise RoomtoneError(
            f"The disk of {directory.root} is full, so part of the span is still in the database. "
            "Free 1 MB, and run this command again."
        ) from None
    result.frame_count += spooled_frames
    result.unmodified_paths += map(str, [*unreadable_paths, *list_retired_databases(directory)])
    return result


def _erase_from_database(
    context: AppContext, persistent: list[Erasure], transient: list[Erasure], result: EraseResult
) -> None:
    with open_writer(context) as writer:
        if not context.config.link.server:  # The spool of a linked recorder is the server's.
            try:
                drain_spools(writer)
            except sqlite3.OperationalError as error:
                if not is_disk_full_error(error):
                    raise
                writer.connection.truncate_wal()
        extend_journal(context.data_directory.erasure_journal_path, persistent)
        erased = apply_journal(writer, transient)
        result.frame_count, result.place_names = erased.frame_count, erased.place_names
        result.unmodified_paths = sorted(
            {path for id in erased.recording_ids for path in list_upload_paths(writer.db, id)}
        )
        result.is_broker_stale = not refresh_retained_places(context, writer.db)
        if not writer.connection.truncate_wal():
            raise RoomtoneError(
                "The span is erased from the database, but a program that has it open keeps old "
                "pages in diary.db-wal. Close that program, and run this command again."
            )


def _erase_unstored_audio(context: AppContext, erasures: Sequence[Erasure]) -> None:
    """Shred the audio that has no frame in the database, and abandoned temporary files."""
    directory = context.data_directory
    with open_reader(directory) as db:
        paths = list_forgotten_audio(
            directory.audio_directory, erasures, db, context.config.microphone.source
        )
    for path in paths:
        shred_file(path)
    for root in (directory.audio_directory, directory.spool_directory):
        for path in root.rglob(".*.part"):
            with suppress(FileNotFoundError):
                if abs(time.time() - path.stat().st_mtime) > _MAX_WRITE_SECONDS:
                    shred_file(path)
