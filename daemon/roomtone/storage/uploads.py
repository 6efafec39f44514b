"""The `uploads` table: the paths at which each recording's content was found."""

import sqlite3
from pathlib import Path
from typing import NamedTuple

from roomtone.storage.connection import query_scalar
from roomtone.storage.recordings import (
    ORIGIN_AWAITS_PREVIOUS_PART,
    ORIGIN_FROM_TAG_AND_NAME,
    ORIGIN_FROM_USER,
    Recording,
    get_recording,
)
from roomtone.storage.records import Upload
from roomtone.storage.timelines import REMOTE_SOURCE_SEPARATOR
from roomtone_device.errors import RoomtoneError
lazy from roomtone_device.ingest.identity import AUDIO_KEY_PREFIX
lazy from roomtone_device.protocol.messages import UploadStatusMessage


class UndatedUpload(NamedTuple):
    key: str
    source: str
    seconds: float
    path: str
    reason: str


def upsert_upload(
    db: sqlite3.Connection, recording: Recording, status: UploadStatusMessage
) -> None:
    db.execute(
        """INSERT INTO uploads (path, recording_id, state, seconds, reason, local)
           VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
           SET state = excluded.state, seconds = excluded.seconds, reason = excluded.reason
           WHERE excluded.state != 'duplicate' OR state NOT IN ('done', 'partial')""",
        (
            status.path,
            recording.id,
            status.state,
            status.seconds or recording.seconds,
            status.reason,
            REMOTE_SOURCE_SEPARATOR not in status.source,
        ),
    )


def set_upload_path(db: sqlite3.Connection, recording_id: int, path: str) -> None:
    """Replace the path of a recording's original upload with the local `path`."""
    db.execute(
        """UPDATE uploads SET path = ?, local = 1 WHERE id = (SELECT id FROM uploads
           WHERE recording_id = ? ORDER BY state = 'duplicate' LIMIT 1)""",
        (path, recording_id),
    )


def list_uploads(db: sqlite3.Connection, *, include_removed: bool = False) -> list[Upload]:
    rows = db.execute(
        """SELECT path, state, source, origin, iif(origin IS NULL, '', origin_from), origin_raw,
               iif(state = 'duplicate', r.seconds, u.seconds),
               CASE WHEN is_removed THEN 'It is removed. `roomtone recording restore` restores it.'
                    WHEN origin_from = ? THEN origin_from
                    WHEN origin_from IN (?, ?) AND state = 'done' THEN '' ELSE reason END,
               date_doubt, displaced_from
           FROM uploads u JOIN recordings r ON r.id = recording_id
           WHERE ? OR NOT is_removed ORDER BY origin, u.rowid""",
        (ORIGIN_AWAITS_PREVIOUS_PART, ORIGIN_FROM_USER, ORIGIN_FROM_TAG_AND_NAME, include_removed),
    )
    return [Upload(*row) for row in rows]


def list_undated_uploads(db: sqlite3.Connection) -> list[UndatedUpload]:
    """Return one upload for each undated recording that has frames, newest first."""
    rows = db.execute(
        """SELECT key, source, r.seconds, path, reason, min(state = 'duplicate') FROM recordings r
           JOIN uploads ON recording_id = r.id WHERE timeline > 'undated:' AND frames > 0
           GROUP BY timeline ORDER BY r.id DESC"""
    )
    return [UndatedUpload(*row[:-1]) for row in rows]


def count_uploads_by_state(db: sqlite3.Connection) -> dict[str, int]:
    sql = """SELECT state, count(*) FROM uploads JOIN recordings r ON r.id = recording_id
             WHERE NOT is_removed GROUP BY 1"""
    return dict(db.execute(sql))


def find_last_upload_failure(db: sqlite3.Connection) -> tuple[str, str] | None:
    """Return the path and reason of this machine's most recent upload, if it failed."""
    sql = "SELECT path, reason, state FROM uploads WHERE local ORDER BY rowid DESC LIMIT 1"
    row = db.execute(sql).fetchone()
    return (row[0], row[1]) if row and row[2] == "failed" else None


def is_fully_ingested(db: sqlite3.Connection, recording_key: str) -> bool:
    sql = """SELECT 1 FROM uploads JOIN recordings r ON r.id = recording_id
             WHERE key = ? AND state IN ('done', 'partial')"""
    return bool(query_scalar(db, sql, recording_key))


def list_upload_paths(db: sqlite3.Connection, recording_id: int) -> list[str]:
    """Return the paths of a recording's uploads, originals before duplicates."""
    sql = "SELECT path FROM uploads WHERE recording_id = ? ORDER BY state = 'duplicate'"
    return [path for (path,) in db.execute(sql, (recording_id,))]


def list_upload_locations(db: sqlite3.Connection, recording_id: int) -> list[tuple[str, bool]]:
    """Return each path of a recording, and whether it is known to be on this machine."""
    sql = "SELECT path, local FROM uploads WHERE recording_id = ? ORDER BY state = 'duplicate'"
    return db.execute(sql, (recording_id,)).fetchall()


def get_file_seconds(db: sqlite3.Connection, recording: Recording) -> float:
    """Return the length of a recording's file, including any end that has no frames."""
    sql = """SELECT max(seconds) FROM uploads
             WHERE recording_id = ? AND state IN ('done', 'partial')"""
    return float(query_scalar(db, sql, recording.id) or recording.seconds)


def has_format_1_uploads(db: sqlite3.Connection) -> bool:
    sql = """SELECT 1 FROM uploads JOIN recordings r ON r.id = recording_id
             WHERE state != 'failed' AND key NOT LIKE ?"""
    return bool(query_scalar(db, sql, f"{AUDIO_KEY_PREFIX}%"))


def list_local_paths(db: sqlite3.Connection) -> list[str]:
    return [path for (path,) in db.execute("SELECT path FROM uploads WHERE local")]


def resolve_upload(
    db: sqlite3.Connection, path: Path, *, include_removed: bool = False
) -> tuple[Recording, str]:
    """Return the recording and stored path of an upload, given its path or a unique suffix."""
    rows = db.execute("SELECT recording_id, path FROM uploads ORDER BY rowid").fetchall()
    full_paths = {str(path.absolute()), str(path.resolve())}
    matches = dict([row for row in rows if row[1] in full_paths][-1:])
    matches = matches or dict(row for row in rows if row[1].endswith(f"/{path}"))
    if len(matches) != 1:
        problem = "Several uploads match" if matches else "No upload matches"
        raise RoomtoneError(f"{problem} {path}. Give its path as `roomtone files` lists it.")
    recording_id, stored_path = matches.popitem()
    recording = get_recording(db, recording_id)
    if recording.is_removed and not include_removed:
        raise RoomtoneError(f"{path} is removed. `roomtone recording restore` restores it.")
    return recording, stored_path
