"""Copying a database file, and checking one for corruption."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from roomtone.storage.connection import (
    FORMAT_VERSION,
    PROGRESS_INTERVAL_STEPS,
    connect_database,
    query_scalar,
)
from roomtone_device.errors import RoomtoneError

_RECENT_FRAME_COUNT = 7 * 1440


def copy_database(source_path: Path, target_path: Path) -> None:
    """Write a consistent single-file copy, while other processes write to `source_path`."""
    with (
        closing(connect_database(source_path)) as source,
        closing(connect_database(target_path)) as target,
    ):
        source.backup(target)
        target.execute("PRAGMA journal_mode = DELETE")


def find_corruption(
    path: Path, *, check_all_frames: bool = True, progress: Callable[[], None] | None = None
) -> str | None:
    """Return SQLite's description of any corruption. A full disk or a lock is not corruption.

    Old frames are nearly all of the file, 1 GB a year, and are never rewritten. Without
    `check_all_frames`, only the last week's are read.
    """
    try:
        with closing(connect_database(path)) as db:
            db.set_progress_handler(progress, PROGRESS_INTERVAL_STEPS)
            result = (
                query_scalar(db, "PRAGMA quick_check(1)") if check_all_frames else _check_recent(db)
            )
    except sqlite3.DatabaseError as error:
        if not is_corruption_error(error):
            raise
        result = str(error)
    return None if result == "ok" else " ".join(result.split())


def is_corruption_error(error: sqlite3.Error) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def is_disk_full_error(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) in (
        sqlite3.SQLITE_FULL,
        sqlite3.SQLITE_IOERR_SHMSIZE,
    )


def get_diary_id(db: sqlite3.Connection) -> str | None:
    """Return the random id that all backups of a diary share. Format 1 has none."""
    diary_id = query_scalar(db, "SELECT value FROM settings WHERE name = 'diary_id'")
    return diary_id if str(diary_id).isalnum() else None


def read_backup_id(path: Path) -> str | None:
    """Return the diary id in the backup `path`, or raise RoomtoneError if it cannot be restored."""
    if corruption := find_corruption(path):
        raise RoomtoneError(f"{path} is not an intact backup ({corruption}). Choose another.")
    with closing(connect_database(path)) as db:
        version = query_scalar(db, "PRAGMA user_version")
        if not version or not query_scalar(db, "SELECT 1 FROM sqlite_schema WHERE name = 'frames'"):
            raise RoomtoneError(f"{path} is not a roomtone database. Choose another file.")
        if version > FORMAT_VERSION:
            raise RoomtoneError(f"{path} has format {version}, which needs a newer roomtone.")
        return get_diary_id(db)


def _check_recent(db: sqlite3.Connection) -> str:
    for (table,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall():
        if table == "frames":
            db.execute(
                """SELECT count(*) FROM (SELECT * FROM frames ORDER BY rowid DESC LIMIT ?)
                   CROSS JOIN frames USING (recording_id, offset)""",
                (_RECENT_FRAME_COUNT,),
            ).fetchall()
        elif (result := query_scalar(db, "SELECT * FROM pragma_quick_check(?)", table)) != "ok":
            return str(result)
    return "ok"
