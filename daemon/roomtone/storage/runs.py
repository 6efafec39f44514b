"""Detector runs (the `stretches` table) and their checkpoints."""

import sqlite3
from contextlib import closing
from itertools import takewhile
from typing import NamedTuple

from roomtone.storage.connection import insert_row, update_row
from roomtone.storage.timelines import Span

_SELECT = "SELECT id, timeline, start, end, last_frame FROM stretches"


class RunRow(NamedTuple):
    id: int
    timeline: str
    start: float
    end: float
    last_frame_start: float

    @property
    def span(self) -> Span:
        return Span(self.timeline, self.start, self.end)


class RunPosition(NamedTuple):
    """How far a run has progressed, in seconds on its timeline."""

    last_frame_start: float
    processed_end: float
    """The end of the last frame that was passed to the detector."""
    end: float
    """The end of the last frame, including those skipped as overlapping."""
    last_confirmed_time: float
    """The last confirmed boundary, or the start of the run."""


def list_runs(db: sqlite3.Connection) -> list[RunRow]:
    return list(map(RunRow._make, db.execute(f"{_SELECT} ORDER BY start")))


def list_runs_near(db: sqlite3.Connection, span: Span, margin: float) -> list[RunRow]:
    """Return the runs within `margin` seconds of `span`, latest first."""
    sql = f"{_SELECT} WHERE timeline = ? AND start <= ? ORDER BY start DESC"
    with closing(db.execute(sql, (span.timeline, span.end + margin))) as rows:
        return list(takewhile(lambda run: run.end >= span.start - margin, map(RunRow._make, rows)))


def insert_run(db: sqlite3.Connection, timeline: str, start: float) -> int:
    return insert_row(db, "stretches", timeline=timeline, start=start, end=start, last_frame=start)


def update_run(db: sqlite3.Connection, run_id: int, position: RunPosition) -> None:
    update_row(db, "stretches", run_id, end=position.end, last_frame=position.last_frame_start)


def delete_run(db: sqlite3.Connection, run_id: int) -> None:
    db.execute("DELETE FROM stretches WHERE id = ?", (run_id,))


def insert_checkpoint(
    db: sqlite3.Connection, run_id: int, timeline: str, position: RunPosition, snapshot: bytes
) -> None:
    db.execute(
        "INSERT INTO checkpoints VALUES (?, ?, ?, ?, ?, ?, ?)",
        (run_id, timeline, *position, snapshot),
    )


def find_latest_checkpoint(db: sqlite3.Connection, run_id: int) -> tuple[RunPosition, bytes] | None:
    row = db.execute(
        """SELECT last_frame, covered, end, settled, detector FROM checkpoints
           WHERE stretch_id = ? ORDER BY end DESC LIMIT 1""",
        (run_id,),
    ).fetchone()
    return (RunPosition(*row[:-1]), row[-1]) if row else None


def list_checkpoint_ends(db: sqlite3.Connection, timeline: str) -> list[float]:
    return [
        end for (end,) in db.execute("SELECT end FROM checkpoints WHERE timeline = ?", (timeline,))
    ]


def delete_checkpoint(db: sqlite3.Connection, timeline: str, end: float) -> None:
    db.execute("DELETE FROM checkpoints WHERE timeline = ? AND end = ?", (timeline, end))


def delete_checkpoints_after(db: sqlite3.Connection, run_id: int, timestamp: float) -> None:
    db.execute("DELETE FROM checkpoints WHERE stretch_id = ? AND end > ?", (run_id, timestamp))


def delete_all_checkpoints(db: sqlite3.Connection) -> None:
    db.execute("DELETE FROM checkpoints")
