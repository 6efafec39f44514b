"""The `edits` table: a stack of applied edits, followed by those that can be redone."""

import sqlite3
import time
from collections.abc import Collection
from dataclasses import dataclass
from datetime import tzinfo

from roomtone.common.times import format_iso
from roomtone.storage.connection import insert_row, query_scalar, update_row
from roomtone.storage.records import JsonObject
from roomtone.storage.saved_state import SavedState, list_row_spans
from roomtone.storage.timelines import Span

MAX_LOGGED_EDITS = 500
_SELECT = "SELECT id, time, kind, description, is_undone FROM edits"


@dataclass(frozen=True, slots=True)
class LoggedEdit:
    id: int
    time: float
    kind: str
    description: str
    is_undone: bool

    def to_dict(self, timezone: tzinfo | None) -> JsonObject:
        return {
            "id": self.id,
            "time": format_iso(self.time, timezone),
            "kind": self.kind,
            "description": self.description,
            "undone": bool(self.is_undone),
        }


def list_edits(db: sqlite3.Connection, limit: int = MAX_LOGGED_EDITS) -> list[LoggedEdit]:
    """Return the latest `limit` edits, oldest first."""
    rows = db.execute(f"{_SELECT} ORDER BY id DESC LIMIT ?", (limit,))
    return [LoggedEdit(*row) for row in rows][::-1]


def find_next_edit(db: sqlite3.Connection, *, is_undone: bool) -> LoggedEdit | None:
    """Return the edit that a redo (`is_undone`) or an undo would act on."""
    sql = f"{_SELECT} WHERE is_undone = ? ORDER BY id {'ASC' if is_undone else 'DESC'} LIMIT 1"
    row = db.execute(sql, (is_undone,)).fetchone()
    return LoggedEdit(*row) if row else None


def append_edit(db: sqlite3.Connection, kind: str, description: str, state: SavedState) -> int:
    """Log an edit and return its id. Discard those that could be redone, and the oldest excess."""
    if db.execute("DELETE FROM edits WHERE is_undone").rowcount:
        for table in ("corrections", "stays", "marks"):
            db.execute(f"DELETE FROM {table} WHERE NOT is_active")
    edit_id = insert_row(
        db, "edits", time=time.time(), kind=kind, description=description, state=state.encode()
    )
    db.execute("DELETE FROM edits WHERE id <= ?", (edit_id - MAX_LOGGED_EDITS,))
    return edit_id


def get_saved_state(db: sqlite3.Connection, edit_id: int) -> SavedState:
    return SavedState.decode(query_scalar(db, "SELECT state FROM edits WHERE id = ?", edit_id))


def set_undone(db: sqlite3.Connection, edit_id: int, is_undone: bool, state: SavedState) -> None:
    update_row(db, "edits", edit_id, is_undone=is_undone, state=state.encode())


def purge_span(db: sqlite3.Connection, span: Span) -> None:
    """Delete the edits that concern `span`, and what the others saved of its episodes."""

    def is_outside(timeline: str, start: float, end: float) -> bool:
        return timeline != span.timeline or end <= span.start or start >= span.end

    for edit in list_edits(db)[::-1]:  # Latest first: deleting an edit may delete later ones.
        state = get_saved_state(db, edit.id)
        spans = list_row_spans(db, state, "corrections") + list_row_spans(db, state, "recordings")
        if not all(is_outside(*edited) for edited in spans):
            _delete_edit(db, edit)
            continue
        for timeline, start in list(state.episode_ids):
            if not is_outside(timeline, start, start + 1):
                del state.episode_ids[timeline, start]
        set_undone(db, edit.id, edit.is_undone, state)


def purge_rows(db: sqlite3.Connection, table: str, row_ids: Collection[int]) -> None:
    """Delete the edits that wrote any of the rows `row_ids` of `table`."""
    for edit in list_edits(db)[::-1] if row_ids else ():
        written_ids = get_saved_state(db, edit.id).get_rows(table).keys()
        if written_ids & row_ids:
            _delete_edit(db, edit)
            if edit.is_undone:  # Its other rows can no longer be redone.
                db.executemany(
                    f"DELETE FROM {table} WHERE id = ? AND NOT is_active",
                    zip(written_ids, strict=True),
                )


def purge_places(
    db: sqlite3.Connection, place_ids: Collection[int], names: Collection[str]
) -> None:
    """Delete the edits that hold any present or former name of these places."""
    edits = {edit: get_saved_state(db, edit.id).get_rows("places") for edit in list_edits(db)}
    all_names = {*names}
    for rows in edits.values():
        all_names |= {str(rows[id]["name"]) for id in place_ids if id in rows and rows[id]["name"]}
    for edit, rows in edits.items():
        if rows.keys() & place_ids or any(f"“{name}”" in edit.description for name in all_names):
            _delete_edit(db, edit)


def _delete_edit(db: sqlite3.Connection, edit: LoggedEdit) -> None:
    # A later undone edit may depend on an undone one, so it cannot be redone without it.
    db.execute("DELETE FROM edits WHERE id = ?1 OR (?2 AND id > ?1)", (edit.id, edit.is_undone))
