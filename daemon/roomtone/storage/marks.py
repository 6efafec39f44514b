"""The `marks` table: bookmarked times, with notes."""

import json
import sqlite3
from dataclasses import dataclass
from datetime import tzinfo

from roomtone.common.times import format_iso
from roomtone.storage.connection import insert_row, query_scalar, update_row
from roomtone.storage.places import make_search_key
from roomtone.storage.queries import build_place_condition, has_few_visits, list_episodes_at
from roomtone.storage.recordings import list_recordings_in_span
from roomtone.storage.records import JsonObject
from roomtone.storage.sources import list_sources
from roomtone.storage.timelines import QueryFilter, Span, get_source_timeline
from roomtone_device.errors import RoomtoneError

_IS_CURRENT = "is_active AND NOT is_removed"
_FRAME_LATENCY_SECONDS = 120  # The frame of the present minute is not stored yet.
_TERM_LENGTH = 4  # That of `mark_terms`.
# With more candidates than this, reading from the latest mark soon finds enough matches.
_MAX_CANDIDATES = 500


@dataclass(frozen=True, slots=True)
class Mark:
    id: int
    time: float
    note: str
    place: str | None
    source: str | None
    """A source that recorded that time, if any."""
    confidence: float | None = None

    def to_dict(self, timezone: tzinfo | None) -> JsonObject:
        return {
            "time": format_iso(self.time, timezone),
            "note": self.note,
            "place": self.place,
            "source": self.source,
            "id": self.id,
            "confidence": self.confidence,
        }


def insert_mark(db: sqlite3.Connection, timestamp: float, note: str) -> int:
    """Insert a mark. If exactly one recording contains `timestamp`, the mark moves with it."""
    recordings = [
        recording
        for timeline in map(get_source_timeline, list_sources(db))
        for recording in list_recordings_in_span(
            db, Span(timeline, timestamp - _FRAME_LATENCY_SECONDS, timestamp)
        )[-1:]
    ]
    recording = recordings[0] if len(recordings) == 1 else None
    return insert_row(
        db,
        "marks",
        time=timestamp,
        note=note,
        search_key=make_search_key(note),
        recording_id=recording and recording.id,
        offset=recording and timestamp - recording.start,
    )


def get_mark_time(db: sqlite3.Connection, mark_id: int) -> float:
    timestamp = query_scalar(db, f"SELECT time FROM marks WHERE id = ? AND {_IS_CURRENT}", mark_id)
    if timestamp is None:
        raise RoomtoneError(f"There is no mark {mark_id}. `roomtone marks` lists them.")
    return float(timestamp)


def remove_mark(db: sqlite3.Connection, mark_id: int) -> None:
    update_row(db, "marks", mark_id, is_removed=True)


def search_marks(
    db: sqlite3.Connection, text: str, query_filter: QueryFilter, limit: int
) -> list[Mark]:
    """Return the latest `limit` marks whose notes contain each word of `text`, oldest first."""
    words = list(dict.fromkeys(make_search_key(text).split()))
    table = "marks"
    if (ids := _find_candidate_ids(db, words, query_filter)) is not None:
        table = "(SELECT marks.* FROM json_each(:ids) CROSS JOIN marks ON marks.id = value)"
    rows = db.execute(
        f"""SELECT id, time, note, search_key FROM {table} WHERE time >= :start AND time < :end
            AND instr(search_key, :word) AND {_IS_CURRENT} ORDER BY time DESC""",
        query_filter.to_parameters()
        | {"ids": json.dumps(ids), "word": max(words, key=len, default="")},
    )
    marks: list[Mark] = []
    for mark_id, timestamp, note, search_key in rows:
        if len(marks) == limit:
            break
        if not all(word in search_key for word in words):
            continue
        episodes = [
            episode
            for episode in list_episodes_at(db, timestamp)
            if query_filter.matches_place(episode.place_id)
            and episode.source in (query_filter.sources or [episode.source])
        ]
        if episodes:
            last = episodes[-1]
            marks.append(Mark(mark_id, timestamp, note, last.place, last.source, last.confidence))
        elif not (query_filter.place_ids or query_filter.sources):
            marks.append(Mark(mark_id, timestamp, note, None, None))
    return marks[::-1]


def _find_candidate_ids(
    db: sqlite3.Connection, words: list[str], query_filter: QueryFilter
) -> list[int] | None:
    """Return a short superset of the marks that match, or None if the indexes give none."""
    sql = "SELECT mark_id FROM mark_terms WHERE term BETWEEN ?1 AND ?1 || char(0x10FFFF) LIMIT ?2"
    for word in words:
        for index in range(max(len(word) - _TERM_LENGTH, 0) + 1):
            rows = db.execute(sql, (word[index : index + _TERM_LENGTH], _MAX_CANDIDATES)).fetchall()
            if len(rows) < _MAX_CANDIDATES:
                return list({mark_id for (mark_id,) in rows})
    if not has_few_visits(db, query_filter):
        return None
    sql = f"""SELECT DISTINCT m.id FROM episodes x CROSS JOIN marks m
              ON m.time BETWEEN x.start - 1 AND x.end + {_FRAME_LATENCY_SECONDS}
              WHERE {build_place_condition(query_filter)}"""
    return [mark_id for (mark_id,) in db.execute(sql)]


def delete_marks(db: sqlite3.Connection, start: float, end: float) -> list[int]:
    """Delete the marks from the Unix time `start` up to `end`, and return their ids."""
    sql = "DELETE FROM marks WHERE time >= ? AND time < ? RETURNING id"
    return [mark_id for (mark_id,) in db.execute(sql, (start, end)).fetchall()]


def delete_undated_marks(db: sqlite3.Connection, span: Span) -> list[int]:
    """As `delete_marks`, for a span of a recording whose date was removed."""
    sql = """DELETE FROM marks WHERE recording_id IN (SELECT id FROM recordings WHERE timeline = ?)
             AND offset BETWEEN ? AND ? RETURNING id"""
    return [mark_id for (mark_id,) in db.execute(sql, span).fetchall()]
