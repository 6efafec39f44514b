"""The `stated_spans` table: the sound spans from which each stated place is learnt."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping
from math import inf

from roomtone.storage.sound_spans import SpanRow


def get_stated_time(row: SpanRow) -> float:
    """Return when a statement about `row` counts as made. An undated one precedes all others."""
    return row.start if row.is_dated else -inf


def get_stated_minutes(
    db: sqlite3.Connection, span_ids: Iterable[int]
) -> Mapping[int, dict[int, float]]:
    """Return the minutes of each of `span_ids`, by place. An unstated span gives an empty dict."""
    sql = """SELECT span_id, place_id, minutes FROM stated_spans
             WHERE span_id IN (SELECT value FROM json_each(?))"""
    minutes_by_span = defaultdict[int, dict[int, float]](dict)
    for span_id, place_id, minutes in db.execute(sql, (json.dumps(list(span_ids)),)):
        minutes_by_span[span_id][place_id] = minutes
    return minutes_by_span


def set_stated_minutes(
    db: sqlite3.Connection, row: SpanRow, minutes_by_place: Mapping[int, float]
) -> None:
    db.execute("DELETE FROM stated_spans WHERE span_id = ?", (row.id,))
    db.executemany(
        "INSERT INTO stated_spans VALUES (?, ?, ?, ?)",
        [(row.id, id, get_stated_time(row), minutes) for id, minutes in minutes_by_place.items()],
    )


def list_stated_place_ids(db: sqlite3.Connection) -> list[int]:
    sql = "SELECT id FROM places WHERE EXISTS (SELECT 1 FROM stated_spans WHERE place_id = id)"
    return [id for (id,) in db.execute(sql)]


def list_latest_stated_spans(
    db: sqlite3.Connection, place_id: int, end: float, limit: int
) -> list[tuple[int, int, float]]:
    """Return the id, sound and minutes of a place's stated spans before `end`, latest first."""
    return db.execute(
        """SELECT id, sound_id, minutes FROM stated_spans x CROSS JOIN sound_spans ON id = span_id
           WHERE x.place_id = ? AND time < ? ORDER BY time DESC, timeline, start LIMIT ?""",
        (place_id, end, limit),
    ).fetchall()


def list_atypical_spans(db: sqlite3.Connection) -> list[tuple[int, int]]:
    """Return the longest dated span, and the place, of each but the main sound of a named place.

    The sounds with the most minutes come first.
    """
    return db.execute(
        """SELECT span_id, place_id FROM (
               SELECT span_id, x.place_id, max(s.end - s.start), sum(minutes) AS total,
                   row_number() OVER (PARTITION BY x.place_id ORDER BY sum(minutes) DESC) AS rank
               FROM stated_spans x JOIN sound_spans s ON s.id = span_id
               JOIN places p ON p.id = x.place_id WHERE name NOT NULL AND time > -9e999
               GROUP BY x.place_id, sound_id
           ) WHERE rank > 1 ORDER BY total DESC, span_id"""
    ).fetchall()
