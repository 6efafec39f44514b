"""Database connections. Readers import only `sqlite3`, which keeps queries quick to start."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy from sqlite_utils import Database

from roomtone.common.data_directory import DataDirectory, create_permission_error
from roomtone.common.writer_lock import acquire_writer_lock
from roomtone_device.errors import RoomtoneError
lazy from roomtone.storage.migrations import migrations

FORMAT_VERSION = 3
"""The `user_version` that the last migration sets."""
PROGRESS_INTERVAL_STEPS = 10_000
"""SQLite virtual-machine steps between two calls of a progress handler."""


def connect_reader(data_directory: DataDirectory) -> sqlite3.Connection:
    """Return a read-only connection. If no database exists, use an empty one in memory."""
    if not has_database(data_directory):
        db = create_memory_database()
    elif _get_format_version(db := connect_database(data_directory.database_path)) < FORMAT_VERSION:
        db.close()
        db = _open_for_writing(data_directory).conn
    db.execute("PRAGMA query_only = ON")
    return db


def create_memory_database() -> sqlite3.Connection:
    db = connect_database(":memory:")
    db.execute("PRAGMA foreign_keys = ON")
    return _apply_migrations(db).conn


def begin_snapshot(db: sqlite3.Connection) -> None:
    """Make all later queries on the reader `db` see one state of the database."""
    db.execute("BEGIN")


def has_database(data_directory: DataDirectory) -> bool:
    try:
        return bool(data_directory.database_path.stat())
    except FileNotFoundError:
        return False
    except PermissionError:
        raise create_permission_error(data_directory.root) from None


class WriteConnection:
    """A connection whose transactions are serialised across processes by a file lock."""

    def __init__(self, data_directory: DataDirectory) -> None:
        self._data_directory = data_directory
        self._database = _open_for_writing(data_directory)
        self.db: sqlite3.Connection = self._database.conn
        self._data_version: int | None = None

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def begin_transaction(self, invalidate_caches: Callable[[], None]) -> Iterator[None]:
        """Lock and begin a transaction.

        Call `invalidate_caches` first if another process has written since this connection's last
        transaction, or if that transaction was rolled back.
        """
        with acquire_writer_lock(self._data_directory):
            data_version = query_scalar(self.db, "PRAGMA data_version")
            if data_version != self._data_version:
                invalidate_caches()
            self._data_version = None
            with self._database.atomic():
                yield
            self._data_version = data_version

    def truncate_wal(self) -> bool:
        """Empty the write-ahead log. Return False if an open reader prevents it."""
        with acquire_writer_lock(self._data_directory):
            return not query_scalar(self.db, "PRAGMA wal_checkpoint(TRUNCATE)")


def connect_database(path: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=30, isolation_level=None)


def query_scalar(db: sqlite3.Connection, sql: str, *parameters: object) -> Any:
    """Return the first column of the first row, or None if there is no row."""
    row = db.execute(sql, parameters).fetchone()
    return row[0] if row else None


def insert_row(db: sqlite3.Connection, table: str, **values: object) -> int:
    """Insert `values`, keyed by column name, and return the rowid."""
    sql = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
    return db.execute(sql, tuple(values.values())).lastrowid or 0


def update_row(db: sqlite3.Connection, table: str, row_id: int, **values: object) -> None:
    assignments = ", ".join(f"{column} = ?" for column in values)
    db.execute(f"UPDATE {table} SET {assignments} WHERE id = ?", (*values.values(), row_id))


def _open_for_writing(data_directory: DataDirectory) -> Database:
    """Open the database, creating or migrating it under the writer lock."""
    data_directory.create()
    path = data_directory.database_path
    with acquire_writer_lock(data_directory):
        if not path.exists():
            path.touch(0o660)  # SQLite's default mode denies write access to the owner's group.
        db = connect_database(path)
        try:
            _get_format_version(db)
            db.execute("PRAGMA journal_mode = WAL")
            # A sender deletes a batch once it is acknowledged, so each commit must be durable.
            db.execute("PRAGMA synchronous = FULL")
            db.execute("PRAGMA secure_delete = ON")
            db.execute("PRAGMA foreign_keys = ON")
            db.execute("PRAGMA journal_size_limit = 8000000")
            return _apply_migrations(db)
        except BaseException:
            db.close()
            raise


def _get_format_version(db: sqlite3.Connection) -> int:
    version = int(query_scalar(db, "PRAGMA user_version"))
    if version > FORMAT_VERSION:
        raise RoomtoneError(
            f"The database has format {version}, and this release reads up to format "
            f"{FORMAT_VERSION}. Upgrade roomtone."
        )
    return version


def _apply_migrations(db: sqlite3.Connection) -> Database:
    database = Database(db, execute_plugins=False)
    migrations.apply(database)
    return database
