"""The `episodes` table, as the pipeline reads and writes it."""

import sqlite3
from typing import NamedTuple

from roomtone.storage.connection import insert_row, update_row
from roomtone.storage.recordings import get_recording_id_at
from roomtone.storage.settings import increment_revision
from roomtone.storage.timelines import Span

_SELECT = "SELECT id, recording_id, start, end, place_id FROM episodes"


class EpisodeRow(NamedTuple):
    id: int
    recording_id: int
    start: float
    end: float
    place_id: int | None


def list_episodes_starting_in(db: sqlite3.Connection, span: Span) -> list[EpisodeRow]:
    sql = f"{_SELECT} WHERE timeline = ? AND start BETWEEN ? AND ? ORDER BY start"
    return list(map(EpisodeRow._make, db.execute(sql, span)))


def find_episode_before(
    db: sqlite3.Connection, timeline: str, timestamp: float
) -> EpisodeRow | None:
    sql = f"{_SELECT} WHERE timeline = ? AND start < ? ORDER BY start DESC LIMIT 1"
    row = db.execute(sql, (timeline, timestamp)).fetchone()
    return EpisodeRow(*row) if row else None


def insert_episode(db: sqlite3.Connection, span: Span) -> EpisodeRow:
    """Insert an episode with no place: the triggers on `episodes` count a place on update."""
    recording_id = get_recording_id_at(db, span.timeline, span.start)
    episode_id = insert_row(db, "episodes", recording_id=recording_id, **span._asdict())
    return EpisodeRow(episode_id, recording_id, span.start, span.end, None)


def update_episode(
    db: sqlite3.Connection, row: EpisodeRow, span: Span, place_id: int | None, *, is_append: bool
) -> None:
    # Setting `start` rewrites three indexes, so an appended frame normally sets only `end`.
    if not is_append or span.start != row.start:
        recording_id = get_recording_id_at(db, span.timeline, span.start)
        if (recording_id, span.start) != (row.recording_id, row.start):
            update_row(db, "episodes", row.id, recording_id=recording_id, start=span.start)
    if span.end != row.end:
        update_row(db, "episodes", row.id, end=span.end)
    if place_id != row.place_id:
        update_row(db, "episodes", row.id, place_id=place_id, revision=increment_revision(db))


def republish_episode(db: sqlite3.Connection, episode_id: int) -> None:
    update_row(db, "episodes", episode_id, revision=increment_revision(db))


def republish_latest_episode(db: sqlite3.Connection, place_id: int) -> None:
    """Give the place's latest episode a new revision, because it may be the current one."""
    db.execute(
        """UPDATE episodes SET revision = ? WHERE id =
           (SELECT id FROM episodes WHERE place_id = ? ORDER BY dated DESC, start DESC LIMIT 1)""",
        (increment_revision(db), place_id),
    )


def delete_episode(db: sqlite3.Connection, episode_id: int) -> None:
    db.execute("DELETE FROM episodes WHERE id = ?", (episode_id,))
