"""The `segments` table: sound spans, cut where a statement begins or ends, each with its place."""

import json
import sqlite3
from typing import NamedTuple

from roomtone.storage.connection import insert_row, query_scalar, update_row
from roomtone.storage.timelines import Span

_COLUMNS = "id, timeline, start, end, place_id, statement, confidence, candidates"
_SELECT = f"SELECT {_COLUMNS} FROM segments"
_STARTING_IN_SPAN = "FROM segments WHERE timeline = ? AND start BETWEEN ? AND ?"


class SegmentRow(NamedTuple):
    id: int
    timeline: str
    start: float
    end: float
    place_id: int | None
    statement: str
    """`place` or `exception` if a correction or a stay gave the place; otherwise empty."""
    confidence: float | None
    candidates: str

    @property
    def span(self) -> Span:
        return Span(self.timeline, self.start, self.end)

    @property
    def is_user_stated(self) -> bool:
        return bool(self.statement) and self.confidence == 1


class SegmentPlace(NamedTuple):
    """The place model's decision for a segment, in its stored form."""

    place_id: int | None
    confidence: float | None
    candidates: str = "[]"


def list_segments_starting_in(db: sqlite3.Connection, span: Span) -> list[SegmentRow]:
    return _select_segments(db, "timeline = ? AND start BETWEEN ? AND ? ORDER BY start", *span)


def list_segments_before(
    db: sqlite3.Connection, timeline: str, timestamp: float, limit: int
) -> list[SegmentRow]:
    """Return the last `limit` segments that start before `timestamp`, in time order."""
    condition = "timeline = ? AND start < ? ORDER BY start DESC LIMIT ?"
    return _select_segments(db, condition, timeline, timestamp, limit)[::-1]


def list_segments_overlapping(db: sqlite3.Connection, span: Span) -> list[SegmentRow]:
    rows = list_segments_before(db, span.timeline, span.start, 1)
    rows += list_segments_starting_in(db, span)
    return [row for row in rows if row.end > span.start and row.start < span.end]


def find_first_segment_start(db: sqlite3.Connection, span: Span) -> float | None:
    start: float | None = query_scalar(db, f"SELECT min(start) {_STARTING_IN_SPAN}", *span)
    return start


def find_last_segment_start(db: sqlite3.Connection, span: Span) -> float | None:
    start: float | None = query_scalar(db, f"SELECT max(start) {_STARTING_IN_SPAN}", *span)
    return start


def list_place_segments(db: sqlite3.Connection, place_id: int) -> list[SegmentRow]:
    return _select_segments(db, "place_id = ?", place_id)


def list_recent_unstated_segments(db: sqlite3.Connection, limit: int) -> list[SegmentRow]:
    """Return the unstated segments of the latest `limit` dated episodes."""
    sql = "SELECT timeline, start, end FROM episodes WHERE dated = 1 ORDER BY start DESC LIMIT ?"
    return [
        row
        for span in db.execute(sql, (limit,)).fetchall()
        for row in _select_segments(db, "timeline = ? AND start >= ? AND start < ?", *span)
        if not row.statement
    ]


def insert_segment(db: sqlite3.Connection, span: Span, place_id: int | None) -> SegmentRow:
    segment_id = insert_row(db, "segments", place_id=place_id, **span._asdict())
    return SegmentRow(segment_id, *span, place_id, "", None, "[]")


def set_segment_end(db: sqlite3.Connection, segment_id: int, end: float) -> None:
    update_row(db, "segments", segment_id, end=end)


def set_statement(db: sqlite3.Connection, row: SegmentRow, kind: str, place: SegmentPlace) -> None:
    update_row(db, "segments", row.id, statement=kind)
    set_segment_place(db, row, place)


def set_segment_place(db: sqlite3.Connection, row: SegmentRow, place: SegmentPlace) -> None:
    if place != (row.place_id, row.confidence, row.candidates):
        update_row(db, "segments", row.id, **place._asdict())


def encode_candidates(place_ids: tuple[int, ...]) -> str:
    return json.dumps(place_ids, separators=(",", ":"))


def delete_segment(db: sqlite3.Connection, segment_id: int) -> None:
    db.execute("DELETE FROM segments WHERE id = ?", (segment_id,))


def _select_segments(
    db: sqlite3.Connection, condition: str, *parameters: object
) -> list[SegmentRow]:
    return list(map(SegmentRow._make, db.execute(f"{_SELECT} WHERE {condition}", parameters)))
