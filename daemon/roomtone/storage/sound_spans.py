"""The tables `sound_spans`, `span_samples` and `span_profiles`: what the place model clusters."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from math import inf
from typing import NamedTuple

from roomtone.storage.connection import insert_row, query_scalar, update_row
from roomtone.storage.timelines import SOURCE_TIMELINE_PREFIX, TIME_EPSILON, Span

_COLUMNS = """id, timeline, start, end, sampled_end, cluster_id, cluster_size, confidence, link_id,
    link_score, sound_id, place_id, log_odds"""
_IN_IDS = "IN (SELECT value FROM json_each(?))"
_IS_UNDATED = "timeline >= 'undated:'"  # The last of the prefixes, so that an index serves.


class SpanRow(NamedTuple):
    """The columns are described in `migrations/format_3.py`."""

    id: int
    timeline: str
    start: float
    end: float
    sampled_end: float
    cluster_id: int | None = None
    cluster_size: int | None = None
    confidence: float | None = None
    link_id: int | None = None
    link_score: float | None = None
    sound_id: int | None = None
    place_id: int | None = None
    log_odds: str | None = None

    @property
    def span(self) -> Span:
        return Span(self.timeline, self.start, self.end)

    @property
    def is_dated(self) -> bool:
        return self.timeline.startswith(SOURCE_TIMELINE_PREFIX)

    @property
    def order(self) -> tuple[float, str, float]:
        """The sort key among all timelines. Undated recordings come last."""
        return self.start if self.is_dated else inf, self.timeline, self.start


def list_spans_by_id(db: sqlite3.Connection, ids: Iterable[int]) -> list[SpanRow]:
    """Return those of `ids` that exist."""
    return _select_spans(db, f"id {_IN_IDS}", json.dumps(list(ids)))


def list_spans_starting_in(db: sqlite3.Connection, span: Span, limit: int = -1) -> list[SpanRow]:
    condition = "timeline = ? AND start >= ? AND start < ? ORDER BY start LIMIT ?"
    start, end = span.start - TIME_EPSILON, span.end - TIME_EPSILON
    return _select_spans(db, condition, span.timeline, start, end, limit)


def list_spans_before(
    db: sqlite3.Connection, timeline: str, timestamp: float, limit: int
) -> list[SpanRow]:
    """Return the last `limit` spans that start before `timestamp`, in time order."""
    condition = "timeline = ? AND start < ? ORDER BY start DESC LIMIT ?"
    return _select_spans(db, condition, timeline, timestamp - TIME_EPSILON, limit)[::-1]


def list_spans_overlapping(db: sqlite3.Connection, span: Span) -> list[SpanRow]:
    previous = list_spans_before(db, span.timeline, span.start, 1)
    overlapping = [row for row in previous if row.end > span.start + TIME_EPSILON]
    return overlapping + list_spans_starting_in(db, span)


def count_spans_after(db: sqlite3.Connection, timeline: str, timestamp: float, limit: int) -> int:
    sql = """SELECT count(*) FROM
             (SELECT 1 FROM sound_spans WHERE timeline = ? AND start >= ? LIMIT ?)"""
    return int(query_scalar(db, sql, timeline, timestamp - TIME_EPSILON, limit))


def has_later_members(db: sqlite3.Connection, cluster_ids: Iterable[int], timestamp: float) -> bool:
    sql = f"SELECT 1 FROM sound_spans WHERE cluster_id {_IN_IDS} AND start >= ?"
    return bool(query_scalar(db, sql, json.dumps(list(cluster_ids)), timestamp - TIME_EPSILON))


def list_cluster_states(
    db: sqlite3.Connection, timeline: str, timestamp: float, span_count: int
) -> list[tuple[int, int, bytes, int]]:
    """Return the clusters of the last `span_count` spans before `timestamp`, as they were then.

    Each is its id, size and profile, and the number of spans since its last one, which descends.
    """
    rows = db.execute(
        """SELECT id, cluster_id FROM sound_spans WHERE timeline = ? AND start < ?
           ORDER BY start DESC LIMIT ?""",
        (timeline, timestamp - TIME_EPSILON, span_count),
    )
    latest: dict[int, tuple[int, int]] = {}
    for age, (span_id, cluster_id) in enumerate(rows):
        latest.setdefault(cluster_id, (span_id, age))
    sql = """SELECT cluster_id, cluster_size, cluster_profile, ?
             FROM sound_spans JOIN span_profiles ON span_id = id WHERE id = ?"""
    return [db.execute(sql, (age, id)).fetchone() for id, age in reversed(latest.values())]


def iter_link_rows(
    db: sqlite3.Connection, excluded_timeline: str, start: float, end: float, *, are_first: bool
) -> Iterator[tuple[SpanRow, bytes]]:
    """Yield the first spans of clusters, or else the linkable ones, with their cluster profiles.

    They start in the range. An undated span counts as starting at infinity.
    """
    condition, index = (
        ("cluster_size = 1", "first")
        if are_first
        else ("cluster_size & (cluster_size - 1) = 0", "linkable")
    )
    for operator in "<>":
        rows = db.execute(
            f"""SELECT {_COLUMNS}, cluster_profile FROM sound_spans INDEXED BY sound_spans_{index}
                CROSS JOIN span_profiles ON span_id = id WHERE {condition} AND timeline {operator} ?
                AND iif({_IS_UNDATED}, ?, start) BETWEEN ? AND ?""",
            (excluded_timeline, inf, start, end),
        )
        yield from ((SpanRow._make(row[:-1]), row[-1]) for row in rows)


def list_spans_linked_to(db: sqlite3.Connection, ids: Iterable[int]) -> list[SpanRow]:
    return _select_spans(db, f"link_id {_IN_IDS}", json.dumps(list(ids)))


def list_scored_spans(db: sqlite3.Connection, min_start: float) -> list[SpanRow]:
    """Return the spans with odds that are undated, or that start at or after `min_start`."""
    dated = _select_spans(db, f"log_odds NOT NULL AND start >= ? AND NOT {_IS_UNDATED}", min_start)
    return dated + _select_spans(db, f"{_IS_UNDATED} AND +log_odds NOT NULL")


def insert_span(
    db: sqlite3.Connection, span: Span, sampled_end: float, place_id: int | None
) -> SpanRow:
    values = span._asdict() | {"sampled_end": sampled_end, "place_id": place_id}
    return SpanRow(insert_row(db, "sound_spans", **values), *span, sampled_end, place_id=place_id)


def update_span(db: sqlite3.Connection, row: SpanRow, **values: float | str | None) -> SpanRow:
    """Write those of `values` that differ from `row`, and return the new row."""
    if changed := {name: value for name, value in values.items() if getattr(row, name) != value}:
        update_row(db, "sound_spans", row.id, **changed)
        return SpanRow._make((row._asdict() | changed).values())
    return row


def set_cluster_sound(db: sqlite3.Connection, cluster_id: int, sound_id: int) -> list[int]:
    """Give all spans of a cluster the sound `sound_id`. Return the ids of those that changed."""
    sql = """UPDATE sound_spans SET sound_id = ?1 WHERE cluster_id = ?2 AND sound_id IS NOT ?1
             RETURNING id"""
    return [id for (id,) in db.execute(sql, (sound_id, cluster_id)).fetchall()]


def set_sound_place(db: sqlite3.Connection, sound_id: int, place_id: int) -> list[int]:
    """Give all spans of a sound the number `place_id`. Return the ids of those that changed."""
    sql = """UPDATE sound_spans SET place_id = ?1 WHERE sound_id = ?2 AND place_id IS NOT ?1
             RETURNING id"""
    return [id for (id,) in db.execute(sql, (place_id, sound_id)).fetchall()]


def list_sounds_of_place(db: sqlite3.Connection, place_id: int) -> list[int]:
    sql = "SELECT id FROM sound_spans WHERE sound_id = id AND place_id = ?"
    return [id for (id,) in db.execute(sql, (place_id,))]


def get_samples(db: sqlite3.Connection, span_id: int) -> bytes:
    return bytes(query_scalar(db, "SELECT samples FROM span_samples WHERE span_id = ?", span_id))


def find_profiles(db: sqlite3.Connection, span_id: int) -> tuple[bytes, bytes] | None:
    """Return the profile of a span and that of its cluster; None if it is not clustered yet."""
    sql = "SELECT profile, cluster_profile FROM span_profiles WHERE span_id = ?"
    profiles: tuple[bytes, bytes] | None = db.execute(sql, (span_id,)).fetchone()
    return profiles


def get_samples_and_profile(db: sqlite3.Connection, span_id: int) -> tuple[bytes, bytes]:
    sql = """SELECT samples, profile FROM span_samples JOIN span_profiles USING (span_id)
             WHERE span_id = ?"""
    samples, profile = db.execute(sql, (span_id,)).fetchone()
    return samples, profile


def set_samples(db: sqlite3.Connection, span_id: int, samples: bytes) -> None:
    _erase_blobs(db, "span_samples", span_id, "samples")
    insert_row(db, "span_samples", span_id=span_id, samples=samples)


def set_profiles(
    db: sqlite3.Connection, span_id: int, profile: bytes, cluster_profile: bytes
) -> None:
    db.execute(
        """INSERT INTO span_profiles VALUES (?1, ?2, ?3)
           ON CONFLICT DO UPDATE SET profile = ?2, cluster_profile = ?3""",
        (span_id, profile, cluster_profile),
    )


def delete_span(db: sqlite3.Connection, span_id: int) -> None:
    _erase_blobs(db, "span_samples", span_id, "samples")
    _erase_blobs(db, "span_profiles", span_id, "profile", "cluster_profile")
    db.execute("DELETE FROM sound_spans WHERE id = ?", (span_id,))


def _erase_blobs(db: sqlite3.Connection, table: str, span_id: int, *columns: str) -> None:
    # A DELETE rebalances pages, which can leave copies of rows, so zero the blobs first.
    assignments = ", ".join(f"{column} = zeroblob(length({column}))" for column in columns)
    if db.execute(f"UPDATE {table} SET {assignments} WHERE span_id = ?", (span_id,)).rowcount:
        db.execute(f"DELETE FROM {table} WHERE span_id = ?", (span_id,))


def _select_spans(db: sqlite3.Connection, condition: str, *parameters: object) -> list[SpanRow]:
    sql = f"SELECT {_COLUMNS} FROM sound_spans WHERE {condition}"
    return list(map(SpanRow._make, db.execute(sql, parameters)))
