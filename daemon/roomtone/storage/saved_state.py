"""Captures the values that an edit overwrites, and writes them back."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Self

from roomtone.storage.connection import query_scalar, update_row
from roomtone.storage.timelines import TIME_EPSILON, Span

type ColumnValues = dict[str, str | float | None]

# The columns that edits update, each with its value for a row that does not exist yet. An edit
# deletes no row of these tables, so restoring these columns reverses it.
TRACKED_COLUMNS: dict[str, dict[str, str | None]] = {
    "places": {"name": "NULL", "keeps_audio": "1"},
    "stays": {
        "is_active": "0",
        "is_removed": "0",
        "place_id": "new.place_id",
        "suggested_name": "new.suggested_name",
    },
    "marks": {"is_active": "0", "is_removed": "0"},
    "corrections": {"is_active": "0", "place_id": "new.place_id"},
    "recordings": dict.fromkeys(
        ("origin", "origin_from", "booted", "date_doubt", "source", "displaced_from", "is_removed")
    ),
    "source_renames": {"new_name": "NULL"},
    "uploads": dict.fromkeys(("path", "local")),
}


@dataclass
class SavedState:
    rows: dict[tuple[str, int], ColumnValues] = field(default_factory=dict)
    """By table and rowid."""
    episode_ids: dict[tuple[str, float], int] = field(default_factory=dict)
    """By timeline and start."""

    def get_rows(self, table: str) -> dict[int, ColumnValues]:
        return {row_id: values for (name, row_id), values in self.rows.items() if name == table}

    def encode(self) -> str:
        return json.dumps(
            {
                "rows": list(self.rows.items()),
                "episodes": list(self.episode_ids.items()),
            },
            separators=(",", ":"),
        )

    @classmethod
    def decode(cls, text: str) -> Self:
        stored = json.loads(text)
        return cls(
            {tuple(key): values for key, values in stored["rows"]},
            {tuple(key): episode_id for key, episode_id in stored["episodes"]},
        )


@contextmanager
def capture_overwritten_state(db: sqlite3.Connection) -> Iterator[SavedState]:
    """Yield a state that temporary triggers fill with the first old value of each changed row."""
    state = SavedState()
    last_episode_id = query_scalar(db, "SELECT max(id) FROM episodes") or 0

    def save_row(table: str, row_id: int, *pairs: str) -> None:
        state.rows.setdefault((table, row_id), dict(zip(pairs[::2], pairs[1::2], strict=True)))

    db.create_function("save_row", -1, save_row)
    db.create_function("save_episode", 3, lambda id, *key: state.episode_ids.setdefault(key, id))
    triggers = list(_build_triggers(last_episode_id))
    for index, (event, call) in enumerate(triggers):
        db.execute(f"CREATE TEMP TRIGGER capture_{index} AFTER {event} BEGIN SELECT {call}; END")
    yield state  # After an error, the transaction's rollback drops the triggers.
    for index in range(len(triggers)):
        db.execute(f"DROP TRIGGER temp.capture_{index}")


def restore_rows(db: sqlite3.Connection, state: SavedState) -> None:
    for place_id in state.get_rows("places"):  # Names are unique, so release them all first.
        update_row(db, "places", place_id, name=None)
    for (table, row_id), values in state.rows.items():
        update_row(db, table, row_id, **values)


def restore_episode_ids(db: sqlite3.Connection, state: SavedState) -> None:
    for _ in range(2):  # The first pass can free an id that the second one needs.
        for (timeline, start), episode_id in state.episode_ids.items():
            db.execute(
                "UPDATE OR IGNORE episodes SET id = ? WHERE timeline = ? AND start BETWEEN ? AND ?",
                (episode_id, timeline, start - TIME_EPSILON, start + TIME_EPSILON),
            )


def list_row_spans(db: sqlite3.Connection, state: SavedState, table: str) -> list[Span]:
    """Return the present spans of the state's rows of `corrections` or `recordings`."""
    end = "start + seconds" if table == "recordings" else "end"
    sql = f"SELECT timeline, start, {end} FROM {table} WHERE id IN (SELECT value FROM json_each(?))"
    return list(map(Span._make, db.execute(sql, (json.dumps(list(state.get_rows(table))),))))


def _build_triggers(last_episode_id: int) -> Iterator[tuple[str, str]]:
    """Yield the event and the function call of each trigger."""
    for table, columns in TRACKED_COLUMNS.items():
        old_values = ", ".join(f"'{column}', old.{column}" for column in columns)
        is_changed = " OR ".join(f"old.{column} IS NOT new.{column}" for column in columns)
        event = f"UPDATE OF {', '.join(columns)} ON {table} WHEN {is_changed}"
        yield event, f"save_row('{table}', old.rowid, {old_values})"
        if all(columns.values()):
            absent_values = ", ".join(f"'{column}', {sql}" for column, sql in columns.items())
            yield f"INSERT ON {table}", f"save_row('{table}', new.rowid, {absent_values})"
    for event in ("UPDATE OF id, start", "DELETE"):
        yield (
            f"{event} ON episodes WHEN old.id <= {last_episode_id}",
            "save_episode(old.id, old.timeline, old.start)",
        )
