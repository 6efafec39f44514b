"""The `conversations` table. Each query uses an index, so its cost is independent of age."""

import sqlite3
from collections.abc import Iterator
from itertools import starmap
from typing import NamedTuple

from roomtone.storage.connection import insert_row, update_row
from roomtone.storage.queries import (
    COMMON_COLUMNS,
    build_place_condition,
    has_few_visits,
    iter_latest_rows,
)
from roomtone.storage.recordings import get_recording_id_at
from roomtone.storage.records import Conversation
from roomtone.storage.settings import increment_revision
from roomtone.storage.timelines import QueryFilter, Span
from roomtone_device.errors import RoomtoneError

# A conversation has the place of the segment at its midpoint.
_SELECT_FROM = f"""SELECT {COMMON_COLUMNS}, x.end, p.label, p.id, s.confidence, NULL,
        x.speech_seconds
    FROM {{}} x CROSS JOIN recordings r ON r.id = x.recording_id
    LEFT JOIN segments s ON s.id = (SELECT id FROM segments WHERE timeline = x.timeline
        AND start <= (x.start + x.end) / 2 ORDER BY start DESC LIMIT 1)
    LEFT JOIN places p ON p.id = s.place_id"""
_SELECT = _SELECT_FROM.format("conversations")
# A superset of the conversations at some places.
_NEAR_PLACES = """(SELECT DISTINCT c.* FROM episodes e CROSS JOIN conversations c
    ON c.timeline = e.timeline AND c.start <= e.end
    AND c.start >= e.start - (SELECT max(end - start) FROM conversations) WHERE {places})"""
_OVERLAPS_RANGE = """x.start >= :start - (SELECT max(end - start) FROM conversations)
    AND x.start < :end AND x.end > :start"""
_OVERLAPS_SPAN = f"x.timeline = :timeline AND {_OVERLAPS_RANGE} ORDER BY x.start"


class ConversationRow(NamedTuple):
    id: int
    recording_id: int
    start: float
    end: float
    speech_seconds: int


def list_conversations(
    db: sqlite3.Connection, query_filter: QueryFilter, *, limit: int | None = None
) -> list[Conversation]:
    return list(iter_conversations(db, query_filter, limit=limit))


def iter_conversations(
    db: sqlite3.Connection, query_filter: QueryFilter, *, limit: int | None = None
) -> Iterator[Conversation]:
    """Yield the latest `limit` conversations that match, undated ones first, then oldest first."""
    select = _SELECT
    if has_few_visits(db, query_filter):
        places = build_place_condition(query_filter, "e.place_id")
        select = _SELECT_FROM.format(_NEAR_PLACES.format(places=places))
    select += f" WHERE {build_place_condition(query_filter, 'p.id')}"
    rows = iter_latest_rows(db, select, _OVERLAPS_RANGE, query_filter, limit)
    return starmap(Conversation, rows)


def list_conversations_in_span(db: sqlite3.Connection, span: Span) -> list[Conversation]:
    rows = db.execute(f"{_SELECT} WHERE {_OVERLAPS_SPAN}", span._asdict())
    return [Conversation(*row) for row in rows]


def list_changed_conversations(db: sqlite3.Connection, revision: int) -> list[Conversation]:
    """Return the conversations that were created or changed after `revision`."""
    return [
        Conversation(*row) for row in db.execute(f"{_SELECT} WHERE x.revision > ?", (revision,))
    ]


def get_conversation(db: sqlite3.Connection, conversation_id: int) -> Conversation:
    row = db.execute(f"{_SELECT} WHERE x.id = ?", (conversation_id,)).fetchone()
    if row is None:
        raise RoomtoneError(
            f"There is no conversation c{conversation_id}. `roomtone conversations` lists them."
        )
    return Conversation(*row)


def find_conversation_after(
    db: sqlite3.Connection, timeline: str, timestamp: float
) -> Conversation | None:
    sql = f"{_SELECT} WHERE x.timeline = ? AND x.start >= ? ORDER BY x.start LIMIT 1"
    row = db.execute(sql, (timeline, timestamp)).fetchone()
    return Conversation(*row) if row else None


def list_conversation_rows(db: sqlite3.Connection, span: Span) -> list[ConversationRow]:
    columns = ", ".join(ConversationRow._fields)
    sql = f"SELECT {columns} FROM conversations x WHERE {_OVERLAPS_SPAN}"
    return list(map(ConversationRow._make, db.execute(sql, span._asdict())))


def save_conversation(
    db: sqlite3.Connection, old_row: ConversationRow | None, span: Span, speech_seconds: int
) -> None:
    """Insert a conversation or, if it differs from `old_row`, update that row."""
    values = {
        "recording_id": get_recording_id_at(db, span.timeline, span.start),
        "start": span.start,
        "end": span.end,
        "speech_seconds": speech_seconds,
    }
    if old_row is None:
        revision = increment_revision(db)
        insert_row(db, "conversations", timeline=span.timeline, revision=revision, **values)
    elif changes := {key: value for key, value in values.items() if value != getattr(old_row, key)}:
        update_row(db, "conversations", old_row.id, revision=increment_revision(db), **changes)


def delete_conversation(db: sqlite3.Connection, conversation_id: int) -> None:
    db.execute("DELETE FROM conversations WHERE id = ?", (conversation_id,))
