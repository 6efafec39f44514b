"""Copying the readable rows of a corrupt database into an empty one."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from graphlib import TopologicalSorter
from pathlib import Path

from roomtone.storage.connection import connect_database, query_scalar
from roomtone_device.features.fingerprint import BIN_COUNT
from roomtone_device.features.frame import validate_features

# The pipeline rebuilds these, and each later table that has `_DERIVED_MARKER` in its definition.
_FORMAT_1_DERIVED_TABLES = "stretches", "checkpoints", "boundaries", "episodes"
_DERIVED_MARKER = "-- Derived"
_BATCH_ROWS = 64
_MAX_UNREADABLE_ROWS = 1_000_000


def copy_readable_rows(corrupt_path: Path, db: sqlite3.Connection) -> None:
    """Fill `db` from `corrupt_path`. Do nothing if `db` has recordings, whose ids would clash."""
    if query_scalar(db, "SELECT 1 FROM recordings"):
        return
    with closing(connect_database(corrupt_path)) as corrupt_db:
        # Without this, SQLite refuses to read any part of a truncated file.
        corrupt_db.execute("PRAGMA writable_schema = ON")
        for table in list_primary_tables(db):
            _copy_table(corrupt_db, db, table)
    _recompute_totals(db)


def list_primary_tables(db: sqlite3.Connection) -> list[str]:
    """Return all tables that are not derived, each after those that it references."""
    rows = db.execute(
        r"""SELECT name FROM sqlite_schema WHERE type = 'table' AND NOT instr(sql, ?)
            AND name NOT LIKE 'sqlite\_%' ESCAPE '\' AND name != '_sqlite_migrations'""",
        (_DERIVED_MARKER,),
    )
    tables = [name for (name,) in rows if name not in _FORMAT_1_DERIVED_TABLES]
    sql = 'SELECT "table" FROM pragma_foreign_key_list(?1) WHERE "table" != ?1'
    references = {table: [name for (name,) in db.execute(sql, (table,))] for table in tables}
    return [table for table in TopologicalSorter(references).static_order() if table in tables]


def _copy_table(corrupt_db: sqlite3.Connection, db: sqlite3.Connection, table: str) -> None:
    """Copy the columns that both databases have: `corrupt_db` may have an earlier format."""
    try:
        old_columns = _list_columns(corrupt_db, table)
    except sqlite3.DatabaseError:
        return
    if not (columns := [name for name in _list_columns(db, table) if name in old_columns]):
        return
    names = ", ".join(f'"{column}"' for column in columns)
    # A new database has default rows, such as the revision, only in tables without a rowid.
    has_rowid = not query_scalar(db, "SELECT wr FROM pragma_table_list(?)", table)
    verb, placeholders = "INSERT" if has_rowid else "REPLACE", ", ".join("?" * len(columns))
    insert = f"{verb} INTO {table} ({names}) VALUES ({placeholders})"
    read_rows = _iter_rows_by_rowid if has_rowid else _iter_rows_until_error
    for values in read_rows(corrupt_db, table, names):
        with suppress(sqlite3.IntegrityError):
            db.execute(insert, values)


def _list_columns(db: sqlite3.Connection, table: str) -> list[str]:
    return [row[1] for row in db.execute(f"PRAGMA table_info({table})")]


def _iter_rows_until_error(
    db: sqlite3.Connection, table: str, names: str
) -> Iterator[Sequence[object]]:
    with suppress(sqlite3.DatabaseError):
        yield from db.execute(f"SELECT {names} FROM {table}")


def _iter_rows_by_rowid(
    db: sqlite3.Connection, table: str, names: str
) -> Iterator[Sequence[object]]:
    """Skip unreadable rowids with a growing step; stop after `_MAX_UNREADABLE_ROWS`."""
    select = f"SELECT rowid, {names} FROM {table} WHERE rowid > ? LIMIT ?"
    last_rowid = unreadable_count = 0
    while unreadable_count < _MAX_UNREADABLE_ROWS:
        batch_start = last_rowid
        try:
            for rowid, *values in db.execute(select, (last_rowid, _BATCH_ROWS)):
                last_rowid = max(last_rowid + 1, rowid)
                yield values
            if last_rowid == batch_start:
                break
        except sqlite3.DatabaseError:
            step = 1 + unreadable_count // 100
            last_rowid, unreadable_count = last_rowid + step, unreadable_count + step


def _recompute_totals(db: sqlite3.Connection) -> None:
    db.create_function("has_valid_features", 2, _has_valid_features)
    db.execute("UPDATE places SET visits = 0, seconds = 0, measured_visits = 0, speech_seconds = 0")
    db.execute("DELETE FROM frames WHERE NOT has_valid_features(seconds, features)")
    db.execute("DELETE FROM fingerprints WHERE length(spectrum) != ?", (BIN_COUNT,))
    for table in ("speech", "fingerprints"):
        db.execute(
            f"""DELETE FROM {table} AS x WHERE NOT EXISTS
                (SELECT 1 FROM frames WHERE recording_id = x.recording_id AND offset = x.offset)"""
        )
    db.execute(
        # The length includes forgotten frames, because the next part of a series follows it.
        """UPDATE recordings SET has_holes = 1, (frames, seconds) = (SELECT count(*),
           max(coalesce(max(offset + seconds), 0), recordings.seconds
               * EXISTS (SELECT 1 FROM forgotten WHERE recording_id = recordings.id))
           FROM frames WHERE recording_id = recordings.id)"""
    )
    # An upload with missing frames is marked unfinished, so that it is ingested again.
    db.execute(
        """UPDATE uploads SET state = 'reading' WHERE state IN ('done', 'partial')
           AND (SELECT coalesce(sum(seconds), 0) FROM frames
                WHERE recording_id = uploads.recording_id) < seconds - 1"""
    )


def _has_valid_features(seconds: float, features: bytes) -> bool:
    with suppress(ValueError, TypeError):
        validate_features(seconds, features)
        return True
    return False
