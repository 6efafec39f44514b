"""The `settings` table: the penalty, the revision counter and the applied erasure journal size."""

import sqlite3
from typing import Literal

from roomtone.storage.connection import query_scalar

type PenaltySetting = Literal["penalty", "configured_penalty"]
"""The detector's penalty, and the config file's value when a writer last read it."""


def get_penalty(db: sqlite3.Connection, name: PenaltySetting = "penalty") -> float | None:
    penalty: float | None = query_scalar(db, "SELECT value FROM settings WHERE name = ?", name)
    return penalty


def set_penalty(db: sqlite3.Connection, penalty: float, name: PenaltySetting = "penalty") -> None:
    db.execute("REPLACE INTO settings VALUES (?, ?)", (name, penalty))


def get_revision(db: sqlite3.Connection) -> int:
    return int(query_scalar(db, "SELECT value FROM settings WHERE name = 'revision'"))


def increment_revision(db: sqlite3.Connection) -> int:
    """Return a new revision. A row stamped with it is published as an event."""
    db.execute("UPDATE settings SET value = value + 1 WHERE name = 'revision'")
    return get_revision(db)


def get_applied_journal_size(db: sqlite3.Connection) -> int:
    return int(query_scalar(db, "SELECT value FROM settings WHERE name = 'journal_size'") or 0)


def set_applied_journal_size(db: sqlite3.Connection, size: int) -> None:
    db.execute("REPLACE INTO settings VALUES ('journal_size', ?)", (size,))


def get_change_token(db: sqlite3.Connection) -> str:
    """Return a string that changes whenever the diary does, for a few index lookups."""
    row = db.execute(
        """SELECT (SELECT value FROM settings WHERE name = 'revision'),
               (SELECT max(rowid) FROM frames), (SELECT max(rowid) FROM uploads),
               (SELECT max(rowid) FROM corrections), (SELECT max(rowid) FROM forgotten)"""
    ).fetchone()
    return ".".join(str(value or 0) for value in row)
