"""The `boundaries` table, as the pipeline reads and writes it.

It holds every change of sound. One that is not a change of place has the state `withdrawn`.
"""

import sqlite3
from typing import NamedTuple

from roomtone.storage.connection import insert_row, update_row
from roomtone.storage.recordings import get_recording_id_at
from roomtone.storage.settings import increment_revision
from roomtone.storage.timelines import Span
lazy from roomtone.detection.events import Event

_SELECT = "SELECT id, start, state, verdict, event FROM boundaries"
_IN_SPAN = "timeline = ? AND start BETWEEN ? AND ?"


class BoundaryRow(NamedTuple):
    id: int
    start: float
    state: str
    detector_state: str | None
    """The state of the change of sound; None if only the user put a boundary here."""
    event_id: int | None

    @property
    def is_detected(self) -> bool:
        return self.detector_state not in (None, "withdrawn")


def list_boundary_rows(db: sqlite3.Connection, span: Span) -> list[BoundaryRow]:
    """Return all boundaries in `span`, withdrawn ones included, in time order."""
    rows = db.execute(f"{_SELECT} WHERE {_IN_SPAN} ORDER BY start", span)
    return list(map(BoundaryRow._make, rows))


def list_detected_times(db: sqlite3.Connection, span: Span) -> list[float]:
    """Return the times of the changes of sound in `span`, in order."""
    return [row.start for row in list_boundary_rows(db, span) if row.is_detected]


def save_event(
    db: sqlite3.Connection, timeline: str, event: Event, row: BoundaryRow | None
) -> None:
    """Write a detector `event` to `row` or, if that is None, to a boundary not yet published."""
    values: dict[str, object] = {
        "recording_id": get_recording_id_at(db, timeline, event.time),
        "start": event.time,
        "verdict": event.state,
        "score": event.score,
        "event": event.id,
    }
    if row is None:
        insert_row(db, "boundaries", timeline=timeline, state="withdrawn", revision=0, **values)
        return
    if row.state != "withdrawn" and abs(row.start - event.time) >= 1:
        values["revision"] = increment_revision(db)
    update_row(db, "boundaries", row.id, **values)


def insert_user_boundary(db: sqlite3.Connection, timeline: str, start: float) -> None:
    recording_id = get_recording_id_at(db, timeline, start)
    values = {"recording_id": recording_id, "timeline": timeline, "start": start}
    insert_row(db, "boundaries", state="confirmed", revision=increment_revision(db), **values)


def set_boundary_state(db: sqlite3.Connection, row: BoundaryRow, state: str) -> None:
    if state != row.state:
        update_row(db, "boundaries", row.id, state=state, revision=increment_revision(db))


def confirm_finished_boundaries(db: sqlite3.Connection, timeline: str) -> None:
    """Confirm the provisional boundaries of finished uploads, and of runs that have ended."""
    rows = db.execute(
        """SELECT id FROM boundaries b INDEXED BY boundaries_provisional
           WHERE timeline = ? AND state = 'provisional' AND (
               EXISTS (SELECT 1 FROM uploads
                       WHERE recording_id = b.recording_id AND state IN ('done', 'partial'))
               OR EXISTS (SELECT 1 FROM stretches WHERE timeline = b.timeline AND start > b.start))
        """,
        (timeline,),
    )
    for (boundary_id,) in rows.fetchall():
        values = {"state": "confirmed", "verdict": "confirmed", "revision": increment_revision(db)}
        update_row(db, "boundaries", boundary_id, **values)


def withdraw_detection(db: sqlite3.Connection, row: BoundaryRow) -> None:
    update_row(db, "boundaries", row.id, verdict="withdrawn")


def clear_event_ids(db: sqlite3.Connection, span: Span) -> None:
    db.execute(f"UPDATE boundaries SET event = NULL WHERE {_IN_SPAN}", span)


def delete_withdrawn_boundaries(db: sqlite3.Connection, span: Span) -> None:
    """Delete the inactive boundaries in `span`, except changes of sound that are still detected."""
    db.execute(
        f"""DELETE FROM boundaries WHERE {_IN_SPAN} AND state = 'withdrawn'
            AND coalesce(verdict, 'withdrawn') = 'withdrawn'""",
        span,
    )
