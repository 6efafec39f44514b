"""The `forgotten` table: erased spans, for which frames that arrive later are dropped."""

import re
import sqlite3
from typing import NamedTuple

from roomtone.common.erasures import Erasure, is_erased, list_erased_offsets
from roomtone.common.times import format_duration
from roomtone.storage.connection import insert_row, query_scalar
from roomtone.storage.recordings import Recording, find_recording
from roomtone.storage.sources import get_source_renames

_SELECT = """SELECT f.start, f.end, f.source, coalesce(r.key, f.recording_key), f.boot, f.booted
    FROM forgotten f LEFT JOIN recordings r ON r.id = f.recording_id"""
_REINGEST_NOTE = "Frames were dropped under an earlier start time. Run `roomtone retry` on it."
_ERASURE_NOTE = "`forget` erased {} of it."
_ERASURE_NOTE_PATTERN = re.compile(" ?" + re.escape(_ERASURE_NOTE).replace(r"\{\}", "[^.]*"))


class ErasedRange(NamedTuple):
    recording_id: int
    timeline: str
    recording_start: float
    start_offset: float
    end_offset: float


def insert_erasure(
    db: sqlite3.Connection, erasure: Erasure, *, is_provisional: bool = False
) -> None:
    recording = find_recording(db, erasure.recording_key or "")
    insert_row(
        db,
        "forgotten",
        start=erasure.start,
        end=erasure.end,
        source=erasure.source,
        recording_id=recording and recording.id,
        recording_key=None if recording else erasure.recording_key,
        boot=erasure.boot_id,
        booted=erasure.boot_time,
        provisional=is_provisional,
    )


def list_erasures(db: sqlite3.Connection) -> list[Erasure]:
    """Return all erasures that are not provisional."""
    return [Erasure(*row) for row in db.execute(f"{_SELECT} WHERE NOT provisional")]


def list_erasures_of_any_format(db: sqlite3.Connection) -> list[Erasure]:
    """Return the erasures of a database that may not have been migrated."""
    if query_scalar(db, "PRAGMA user_version") > 1:
        return list_erasures(db)
    sql = """SELECT f.start, f.end, f.source, r.key
             FROM forgotten f LEFT JOIN recordings r ON r.id = f.recording_id"""
    return [Erasure(*row) for row in db.execute(sql)]


def list_forgotten_offsets(
    db: sqlite3.Connection, recording: Recording
) -> list[tuple[float, float]]:
    """Return each forgotten span that applies to `recording`, as offsets from its start."""
    rows = db.execute(f"{_SELECT} WHERE recording_id IS NULL OR recording_id = ?", (recording.id,))
    renames = get_source_renames(db)  # A span that was forgotten under a former name still applies.
    erasures = (
        Erasure(start, end, renames.get(source, source), *rest)
        for start, end, source, *rest in rows
    )
    return list_erased_offsets(erasures, recording.key, recording)


def list_forgotten_ranges(db: sqlite3.Connection) -> list[tuple[float, float]]:
    """Return the Unix start and end of each erasure that has a date, in order."""
    return db.execute(
        """SELECT f.start + coalesce(origin, 0), f.end + coalesce(origin, 0)
           FROM forgotten f LEFT JOIN recordings r ON r.id = f.recording_id
           WHERE recording_key IS NULL AND NOT provisional
           AND (recording_id IS NULL OR origin IS NOT NULL AND f.end <= r.seconds + 1)
           ORDER BY 1"""
    ).fetchall()


def list_erased_extents(db: sqlite3.Connection, recording_id: int) -> list[tuple[float, float]]:
    """Return the offsets of the frames that were erased from a recording or dropped on arrival."""
    sql = "SELECT DISTINCT start, end FROM forgotten WHERE recording_id = ? ORDER BY start"
    return db.execute(sql, (recording_id,)).fetchall()


def transfer_forgotten_offsets(db: sqlite3.Connection, old_id: int, new_id: int) -> None:
    db.execute("UPDATE forgotten SET recording_id = ? WHERE recording_id = ?", (new_id, old_id))


def has_forgotten_frames(db: sqlite3.Connection, source: str, start: float, end: float) -> bool:
    sql = """SELECT 1 FROM forgotten f JOIN recordings r ON r.id = recording_id
             WHERE r.source = ? AND origin + f.start < ? AND origin + f.end > ?"""
    return bool(query_scalar(db, sql, source, end, start))


def is_time_forgotten(db: sqlite3.Connection, source: str, start: float, end: float) -> bool:
    """Return whether a forgotten span of Unix time overlaps the range from `start` to `end`."""
    rows = db.execute(
        """SELECT start, end FROM forgotten WHERE recording_id IS NULL AND recording_key IS NULL
           AND coalesce(source, ?1) = ?1""",
        (source,),
    )
    return is_erased(start, end - start, rows)


def get_last_erasure_id(db: sqlite3.Connection) -> int:
    return int(query_scalar(db, "SELECT max(rowid) FROM forgotten WHERE NOT provisional") or 0)


def list_erased_ranges_after(db: sqlite3.Connection, erasure_id: int) -> list[ErasedRange]:
    """Return the ranges of frames erased since `get_last_erasure_id` gave `erasure_id`."""
    rows = db.execute(
        """SELECT r.id, r.timeline, r.start, f.start, f.end FROM forgotten f
           CROSS JOIN recordings r ON r.id = f.recording_id
           WHERE f.rowid > ? AND NOT provisional""",
        (erasure_id,),
    )
    return list(map(ErasedRange._make, rows))


def list_sources_with_erasures(db: sqlite3.Connection) -> list[str]:
    sql = "SELECT DISTINCT r.source FROM forgotten CROSS JOIN recordings r ON r.id = recording_id"
    return [source for (source,) in db.execute(sql)]


def list_erasure_candidates(db: sqlite3.Connection, erasure: Erasure) -> set[int]:
    """Return the ids of the recordings that `erasure` may overlap."""
    rows = db.execute(
        """SELECT id FROM recordings WHERE key = :key OR boot = :boot
           OR :key IS NULL AND origin < :end AND origin + seconds + 60 > :start""",
        {
            "key": erasure.recording_key,
            "boot": erasure.boot_id,
            "start": erasure.start,
            "end": erasure.end,
        },
    )
    return {id for (id,) in rows}


def include_dropped_frames(db: sqlite3.Connection, recording_id: int, end_offset: float) -> None:
    """Count dropped frames in a recording's length, on which the next part's start depends."""
    sql = "UPDATE recordings SET seconds = max(seconds, ?), has_holes = 1 WHERE id = ?"
    db.execute(sql, (end_offset, recording_id))


def cancel_provisional_erasures(db: sqlite3.Connection, recording_id: int) -> bool:
    """Delete a recording's provisional erasures. If it had any, its uploads become unfinished."""
    sql = "DELETE FROM forgotten WHERE recording_id = ? AND provisional"
    if not db.execute(sql, (recording_id,)).rowcount:
        return False
    db.execute(
        """UPDATE uploads SET state = 'reading', reason = ?
           WHERE recording_id = ? AND state IN ('done', 'partial')""",
        (_REINGEST_NOTE, recording_id),
    )
    return True


def list_paths_to_reingest(db: sqlite3.Connection) -> list[str]:
    """Return the local uploads that `cancel_provisional_erasures` left unfinished."""
    sql = "SELECT path FROM uploads WHERE local AND state = 'reading' AND reason = ?"
    return [path for (path,) in db.execute(sql, (_REINGEST_NOTE,))]


def mark_erased_uploads(db: sqlite3.Connection, recording_id: int) -> None:
    """Set the finished uploads of a recording to `partial` if any of its frames were erased."""
    if not list_erased_extents(db, recording_id):
        return
    erased_seconds = query_scalar(
        db,
        """SELECT seconds - (SELECT total(seconds) FROM frames WHERE recording_id = ?1)
           FROM recordings WHERE id = ?1""",
        recording_id,
    )
    note = _ERASURE_NOTE.format(format_duration(erased_seconds))
    sql = (
        "SELECT rowid, reason FROM uploads WHERE recording_id = ? AND state IN ('done', 'partial')"
    )
    for rowid, reason in db.execute(sql, (recording_id,)).fetchall():
        db.execute(
            "UPDATE uploads SET state = 'partial', reason = ? WHERE rowid = ?",
            (f"{_ERASURE_NOTE_PATTERN.sub('', reason)} {note}".strip(), rowid),
        )
