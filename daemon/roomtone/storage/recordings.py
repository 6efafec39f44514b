"""The `recordings` table: one row for each continuous capture, or content of an upload."""

import sqlite3
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from roomtone.storage.connection import insert_row, query_scalar, update_row
from roomtone.storage.settings import increment_revision
from roomtone.storage.timelines import (
    TIME_EPSILON,
    Span,
    get_source_timeline,
)

# Values of `origin_from`.
ORIGIN_FROM_USER = "user"
ORIGIN_FROM_CLOCK = "clock"
ORIGIN_FROM_PREVIOUS_PART = "previous part"
ORIGIN_FROM_TAG_AND_NAME = "tag and name"
ORIGIN_AWAITS_PREVIOUS_PART = "awaiting the previous part"

_REQUESTED_SOURCE = "iif(displaced_from = '', source, displaced_from)"
_SELECT = """SELECT id, key, source, origin, origin_from, seconds, frames, has_holes, boot, booted,
    gap_cause, series, part, stamp, timeline, start, date_doubt, displaced_from, is_removed
    FROM recordings"""


class Recording(NamedTuple):
    """The columns are described in `migrations/`."""

    id: int
    key: str
    source: str
    origin: float | None
    origin_from: str
    seconds: float
    frame_count: int
    has_gaps: bool
    boot_id: str
    boot_time: float
    gap_cause: str
    series: str
    part: int
    file_start_time: float | None
    timeline: str
    start: float
    date_doubt: str
    """Why `origin` may be wrong; empty if it is reliable."""
    displaced_from: str
    """The source in which it overlaps another recording; empty if it was not moved."""
    is_removed: bool

    @property
    def requested_source(self) -> str:
        return self.displaced_from or self.source

    @property
    def visible_timeline(self) -> str:
        """The timeline that it has when it is not removed."""
        return f"undated:{self.key}" if self.origin is None else get_source_timeline(self.source)

    @property
    def span(self) -> Span:
        return Span(self.timeline, self.start, self.start + self.seconds)


def get_recording(db: sqlite3.Connection, recording_id: int) -> Recording:
    return _select_recordings(db, "id = ?", recording_id)[0]


def find_recording(db: sqlite3.Connection, key: str) -> Recording | None:
    return next(iter(_select_recordings(db, "key = ?", key)), None)


def list_recordings(db: sqlite3.Connection) -> list[Recording]:
    """Return all recordings that have frames."""
    return _select_recordings(db, "frames > 0")


def list_recordings_by_id(db: sqlite3.Connection, ids: Iterable[int]) -> list[Recording]:
    """Return those of `ids` that exist."""
    return [recording for id in sorted(ids) for recording in _select_recordings(db, "id = ?", id)]


def list_recordings_in_span(db: sqlite3.Connection, span: Span) -> list[Recording]:
    """Return the recordings with frames that overlap `span`, earliest first."""
    return _select_recordings(
        db,
        """timeline = ?1 AND frames > 0 AND NOT is_removed
           AND start BETWEEN ?2 - (SELECT max(seconds) FROM recordings) AND ?3
           AND start + seconds > ?2 ORDER BY start, key""",
        *span,
    )


def list_recordings_of_source(db: sqlite3.Connection, source: str) -> list[Recording]:
    """Return the recordings in `source`, and then those that an overlap displaced from it."""
    return _select_recordings(
        db, "? IN (source, displaced_from) ORDER BY displaced_from != '', id", source
    )


def list_recordings_of_boot(db: sqlite3.Connection, source: str, boot_id: str) -> list[Recording]:
    return _select_recordings(db, "boot != '' AND boot = ? AND source = ?", boot_id, source)


def list_series_parts(db: sqlite3.Connection, member: Recording) -> list[Recording]:
    """Return the parts of the split recording that `member` belongs to, in order."""
    condition = f"series != '' AND series = ? AND {_REQUESTED_SOURCE} = ? ORDER BY part, seconds"
    return _select_recordings(db, condition, member.series, member.requested_source)


def list_recordings_with_same_stamp(db: sqlite3.Connection, member: Recording) -> list[Recording]:
    """Return the recordings in the source of `member` whose files state the same start."""
    condition = f"stamp = ? AND {_REQUESTED_SOURCE} = ?"
    return _select_recordings(db, condition, member.file_start_time, member.requested_source)


def list_displaced_recordings(db: sqlite3.Connection, other: Recording) -> list[Recording]:
    """Return the recordings that were moved out of the source of `other` and overlap its span."""
    condition = """displaced_from != '' AND displaced_from = ? AND start < ?
                   AND start + seconds > ? ORDER BY id"""
    return _select_recordings(db, condition, other.requested_source, other.span.end, other.start)


def list_unreliably_dated_recordings(db: sqlite3.Connection) -> list[Recording]:
    """Return the recordings with frames whose date is doubtful or unknown."""
    return _select_recordings(db, "frames > 0 AND (origin IS NULL OR date_doubt != '') ORDER BY id")


def get_recording_id_at(db: sqlite3.Connection, timeline: str, timestamp: float) -> int:
    """Return the recording that contains `timestamp` or, in a gap, the last one before it."""
    instant = Span(timeline, timestamp + TIME_EPSILON, timestamp + TIME_EPSILON)
    if containing := list_recordings_in_span(db, instant):
        return containing[0].id
    sql = """SELECT id FROM recordings WHERE timeline = ? AND start <= ? AND frames > 0
             ORDER BY start DESC LIMIT 1"""
    return int(query_scalar(db, sql, timeline, timestamp + 1))


def widen_to_adjacent_recordings(db: sqlite3.Connection, span: Span) -> Span:
    """Extend `span` to the start of the nearest recording on each side."""
    recorded = "FROM recordings WHERE timeline = ? AND frames > 0"
    timeline, start, end = span
    before = query_scalar(db, f"SELECT max(start) {recorded} AND start <= ?", timeline, start)
    after = query_scalar(db, f"SELECT min(start) {recorded} AND start >= ?", timeline, end)
    return Span(timeline, start if before is None else before, after or end)


def insert_recording(
    db: sqlite3.Connection,
    key: str,
    source: str,
    origin: float | None = None,
    boot_id: str = "",
    boot_time: float = 0,
    gap_cause: str = "",
) -> Recording:
    recording_id = insert_row(
        db,
        "recordings",
        key=key,
        source=source,
        origin=origin,
        origin_from=ORIGIN_FROM_CLOCK if boot_id else "",
        boot=boot_id,
        booted=boot_time,
        gap_cause=gap_cause,
        updated=time.time(),
    )
    return get_recording(db, recording_id)


def set_boot_time(db: sqlite3.Connection, recording_id: int, boot_time: float) -> None:
    update_row(db, "recordings", recording_id, booted=boot_time)


def set_date_doubt(db: sqlite3.Connection, recording_id: int, reason: str) -> None:
    update_row(db, "recordings", recording_id, date_doubt=reason)


def set_file_metadata(
    db: sqlite3.Connection,
    recording_id: int,
    start_time: float | None,
    start_text: str,
    series: str,
    part: int,
) -> None:
    values = {"stamp": start_time, "origin_raw": start_text, "series": series, "part": part}
    update_row(db, "recordings", recording_id, **values)


def set_origin(
    db: sqlite3.Connection, recording: Recording, origin: float | None, origin_from: str
) -> list[Span]:
    """Set the start of `recording`, and shift its boundaries, episodes and corrections with it.

    Return its old and new spans, or nothing if no frame moved.
    """
    update_row(db, "recordings", recording.id, origin=origin, origin_from=origin_from)
    if origin_from == ORIGIN_FROM_USER:
        set_date_doubt(db, recording.id, "")
    return move_dependent_rows(db, recording)


def set_source(
    db: sqlite3.Connection, recording: Recording, source: str, displaced_from: str = ""
) -> list[Span]:
    """Set the source of `recording`, and move its rows like `set_origin`."""
    update_row(db, "recordings", recording.id, source=source, displaced_from=displaced_from)
    return move_dependent_rows(db, recording)


def set_source_name(db: sqlite3.Connection, recording_id: int, source: str) -> None:
    """Set the source alone. The caller moves the dependent rows."""
    update_row(db, "recordings", recording_id, source=source)


def set_removed(db: sqlite3.Connection, recording: Recording, is_removed: bool) -> list[Span]:
    """Hide or restore `recording`, and move its rows like `set_origin`."""
    update_row(db, "recordings", recording.id, is_removed=is_removed)
    return move_dependent_rows(db, recording)


def move_dependent_rows(db: sqlite3.Connection, recording: Recording) -> list[Span]:
    """Move the rows of `recording`, given as it was before an update, to its current span."""
    new_span = get_recording(db, recording.id).span
    if new_span[:2] == recording.span[:2] or not recording.frame_count:
        return []
    parameters = new_span._asdict() | {
        "id": recording.id,
        "shift": new_span.start - recording.start,
        "revision": increment_revision(db),
    }
    for table, assignment in (
        ("boundaries", "revision = iif(state = 'withdrawn', revision, :revision)"),
        ("episodes", "end = min(end + :shift, :end)"),
        ("corrections", "end = end + :shift"),
    ):
        db.execute(
            f"""UPDATE {table} SET timeline = :timeline, start = min(start + :shift, :end),
                {assignment} WHERE recording_id = :id""",
            parameters,
        )
    return [recording.span, new_span]


def replace_recording(db: sqlite3.Connection, old: Recording, new: Recording) -> None:
    """Transfer the corrections, boundaries and episodes of `old` to `new`, and delete `old`."""
    if new.origin is None:  # Each had its own timeline, so the boundaries of `new` are duplicates.
        db.execute(
            """UPDATE boundaries SET state = 'withdrawn', verdict = 'withdrawn', revision = ?
               WHERE recording_id = ? AND state != 'withdrawn'""",
            (increment_revision(db), new.id),
        )
    for table in ("corrections", "boundaries", "episodes"):
        db.execute(
            f"UPDATE {table} SET recording_id = ?, timeline = ? WHERE recording_id = ?",
            (new.id, new.timeline, old.id),
        )
    sql = "UPDATE OR IGNORE place_anchors SET recording_id = ? WHERE recording_id = ?"
    db.execute(sql, (new.id, old.id))
    for table in ("frames", "uploads"):
        db.execute(f"DELETE FROM {table} WHERE recording_id = ?", (old.id,))
    db.execute("DELETE FROM recordings WHERE id = ?", (old.id,))


def watch_recording_moves(db: sqlite3.Connection, report_move: Callable[[int], None]) -> None:
    """Call `report_move` with a recording's id whenever `db` changes its start or its source."""
    db.create_function("report_move", 1, report_move)
    db.execute("PRAGMA temp_store = MEMORY")
    db.execute(
        """CREATE TEMP TRIGGER recording_moved AFTER UPDATE OF origin, source ON main.recordings
           WHEN new.origin IS NOT old.origin OR new.source != old.source
           BEGIN SELECT report_move(new.id); END"""
    )


def _select_recordings(
    db: sqlite3.Connection, condition: str, *parameters: object
) -> list[Recording]:
    return list(map(Recording._make, db.execute(f"{_SELECT} WHERE {condition}", parameters)))
