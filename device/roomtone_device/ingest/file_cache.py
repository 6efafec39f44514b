"""The cache of ingested files in uploads.db, which lets a rescan skip unchanged files.

This module contains all SQL of the device package.
"""

import json
import logging
import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import msgspec
from msgspec import Struct, field

from roomtone_device.ingest.identity import AUDIO_KEY_PREFIX, ContentIdentity
from roomtone_device.protocol.messages import UploadStatusMessage
from roomtone_device.system.files import acquire_lock

log = logging.getLogger(__name__)

# This uses sqlite3 directly, because sqlite-utils would import numpy into the watch service.
_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, signature TEXT, state TEXT, entry TEXT);
CREATE TABLE IF NOT EXISTS originals (recording TEXT PRIMARY KEY, size INTEGER, entry TEXT);
CREATE INDEX IF NOT EXISTS originals_by_size ON originals (size);
"""
# `expirations` has the Unix time from which a file's timestamp is no longer in the future.
# Format 1 did not store it, so each file that it may have rejected for that reason expires at once.
_EXPIRATIONS_SCHEMA = """
BEGIN IMMEDIATE;
CREATE TABLE expirations (path BLOB PRIMARY KEY, timestamp REAL);
INSERT INTO expirations SELECT path, 0 FROM files WHERE state != 'failed'
    AND (entry LIKE '%is in the future%' OR entry LIKE '%"start": null%');
COMMIT;
"""
_ENTRY_QUERY = "SELECT entry FROM files WHERE path = ?"


class FileCacheEntry(Struct, frozen=True):
    """The JSON in an `entry` column. Each field's `name` is its stored key."""

    upload: UploadStatusMessage = field(name="upload")
    """The last status message sent for the file."""
    content: ContentIdentity = field(name="content")
    signature: str = field(name="signature")
    root: str = field(name="root")
    """The watched or ingested directory in which the file was found."""
    source: str = field(name="source")
    """The source that the user configured, or an empty string."""
    damage: str = field(default="", name="damage")
    superseded_recordings: list[str] = field(default_factory=list, name="outgrown")
    """The recording keys of the file's shorter versions, which the server must delete."""


class FileCache:
    """A final state is written after its messages are durable, so losing it only costs a reread."""

    def __init__(self, path: Path) -> None:
        # If two processes switch a new database to WAL concurrently, one fails without waiting.
        with acquire_lock(path.with_name(f".{path.name}.lock")):
            try:
                self._connection = _open_database(path)
            except sqlite3.OperationalError:
                raise
            except sqlite3.DatabaseError:
                log.warning("%s was damaged, so every upload will be checked again.", path)
                for suffix in ("", "-wal", "-shm"):
                    Path(f"{path}{suffix}").unlink(missing_ok=True)
                self._connection = _open_database(path)

    def close(self) -> None:
        self._connection.close()

    def is_unchanged(self, path: str, signature: str) -> bool:
        """Return whether `path` reached a final state with this `signature`, and is unexpired."""
        query = """SELECT 1 FROM files LEFT JOIN expirations USING (path) WHERE path = ?
                   AND signature = ? AND state != 'reading' AND coalesce(timestamp > ?, 1)"""
        parameters = os.fsencode(path), signature, time.time()
        return bool(self._connection.execute(query, parameters).fetchone())

    def get_entry(self, path: Path) -> FileCacheEntry | None:
        return _query_entry(self._connection, _ENTRY_QUERY, bytes(path))

    def get_original(self, recording: str) -> FileCacheEntry | None:
        """Return the entry of the file from which `recording` was completely decoded."""
        return _query_entry(
            self._connection, "SELECT entry FROM originals WHERE recording = ?", recording
        )

    def list_format_1_originals(
        self, min_size: int, max_size: int, limit: int
    ) -> list[ContentIdentity]:
        """Return the smallest `limit` decoded files in a size range that have a format 1 key."""
        query = """SELECT recording FROM originals WHERE size BETWEEN ? AND ?
                   AND recording NOT LIKE ? ORDER BY size LIMIT ?"""
        rows = self._connection.execute(query, (min_size, max_size, f"{AUDIO_KEY_PREFIX}%", limit))
        return [entry.content for [key] in rows.fetchall() if (entry := self.get_original(key))]

    def has_size(self, size: int) -> bool:
        """Return whether a decoded file has `size` bytes, as the original of a duplicate must."""
        query = "SELECT 1 FROM originals WHERE size = ?"
        return bool(self._connection.execute(query, (size,)).fetchone())

    def list_statuses_with_start(self, start: float) -> list[UploadStatusMessage]:
        """Return one status for each recording whose file states the Unix time `start`."""
        condition = "WHERE json_valid(entry) AND entry ->> '$.upload.start' = ?1"
        # `originals` is last, so the status with a recording's length overrides the others.
        query = f"""SELECT entry FROM files {condition} AND state != 'failed'
                    UNION ALL SELECT entry FROM originals {condition}"""
        entries = [
            _decode_entry(text, start) for [text] in self._connection.execute(query, (start,))
        ]
        return list({entry.upload.recording: entry.upload for entry in entries if entry}.values())

    def list_failed_paths(self) -> list[Path]:
        query = "SELECT path FROM files WHERE state = 'failed' ORDER BY path"
        return [Path(os.fsdecode(path)) for [path] in self._connection.execute(query)]

    def invalidate_recording(self, recording: str) -> None:
        """Make the next scan decode the files of `recording` again."""
        with self._connection as connection:
            connection.execute("DELETE FROM originals WHERE recording = ?", (recording,))
            query = "UPDATE files SET state = 'reading' WHERE instr(entry, ?)"
            connection.execute(query, (json.dumps(recording),))

    def save_entry(self, path: Path, entry: FileCacheEntry, expiry: float | None = None) -> None:
        """Store `entry`. From the Unix time `expiry` on, the file counts as changed."""
        # `root` may contain surrogate escapes, which json accepts and msgspec.json rejects.
        state, entry_json = entry.upload.state, json.dumps(msgspec.to_builtins(entry))
        with self._connection as connection:
            file_row = (bytes(path), entry.signature, state, entry_json)
            connection.execute("REPLACE INTO files VALUES (?, ?, ?, ?)", file_row)
            connection.execute("DELETE FROM expirations WHERE path = ?", (bytes(path),))
            if expiry is not None:
                connection.execute("INSERT INTO expirations VALUES (?, ?)", (bytes(path), expiry))
            if state in ("done", "partial"):
                original_row = (entry.content.recording, entry.content.size, entry_json)
                connection.execute("REPLACE INTO originals VALUES (?, ?, ?)", original_row)
            for recording in entry.superseded_recordings:
                connection.execute("DELETE FROM originals WHERE recording = ?", (recording,))


def read_cache_entry(cache_path: Path, path: Path) -> FileCacheEntry | None:
    """Return the entry of `path` without creating, locking or repairing the cache."""
    try:
        uri = f"{cache_path.absolute().as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True)) as connection:
            return _query_entry(connection, _ENTRY_QUERY, bytes(path))
    except sqlite3.DatabaseError:
        return None


def _query_entry(
    connection: sqlite3.Connection, query: str, key: str | bytes
) -> FileCacheEntry | None:
    row = connection.execute(query, (key,)).fetchone()
    return _decode_entry(row[0], key) if row else None


def _decode_entry(text: str, key: object) -> FileCacheEntry | None:
    try:
        return msgspec.convert(json.loads(text), FileCacheEntry)
    except (json.JSONDecodeError, msgspec.ValidationError) as error:
        log.warning("Ignoring the invalid file cache entry for %r: %s", key, error)
        return None


def _open_database(path: Path) -> sqlite3.Connection:
    if not path.exists():
        path.touch(0o660)  # SQLite's default mode denies write access to the owner's group.
    connection = sqlite3.connect(path, timeout=60)
    connection.executescript(_SCHEMA)
    if connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
        raise sqlite3.DatabaseError
    if not connection.execute("PRAGMA table_info(expirations)").fetchall():
        connection.executescript(_EXPIRATIONS_SCHEMA)
    return connection
