"""The `frames` and `fingerprints` tables."""

import heapq
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from roomtone.storage.connection import query_scalar
from roomtone.storage.recordings import Recording, list_recordings_in_span
from roomtone.storage.timelines import MAX_FRAME_SECONDS, MIN_GAP_SECONDS, TIME_EPSILON, Span
lazy from roomtone_device.features.fingerprint import MIN_FINGERPRINT_SECONDS
lazy from roomtone_device.features.frame import Frame
lazy from roomtone_device.protocol.messages import FrameMessage

_BATCH_ROWS = 128


class StoredFrame(NamedTuple):
    start: float
    """On the recording's timeline."""
    seconds: float
    offset: float
    """From the start of the recording."""
    recording_id: int
    features: bytes
    fingerprint: bytes | None

    @property
    def end(self) -> float:
        return self.start + self.seconds

    def unpack(self) -> Frame:
        return Frame.unpack(self.start, self.seconds, self.features, self.fingerprint)


def iter_frames_starting_in(db: sqlite3.Connection, span: Span) -> Iterator[StoredFrame]:
    """Yield the frames that start in `span`, in an order that is independent of their arrival."""
    overlapping: list[Iterator[StoredFrame]] = []
    end = span.start
    for recording in list_recordings_in_span(db, span):
        if recording.start >= end:  # Merging only overlapping recordings keeps few cursors open.
            yield from _merge_by_start(overlapping)
            overlapping = []
        overlapping.append(_iter_recording_frames(db, recording, span))
        end = max(end, recording.span.end)
    yield from _merge_by_start(overlapping)


def iter_frames_overlapping(db: sqlite3.Connection, span: Span) -> Iterator[StoredFrame]:
    frames = iter_frames_starting_in(db, span._replace(start=span.start - MAX_FRAME_SECONDS))
    return (frame for frame in frames if frame.end > span.start + TIME_EPSILON)


def list_frame_extents(db: sqlite3.Connection, recording_id: int) -> list[tuple[float, float]]:
    """Return the offset and the length of each frame of a recording, in order."""
    sql = "SELECT offset, seconds FROM frames WHERE recording_id = ? ORDER BY offset"
    return db.execute(sql, (recording_id,)).fetchall()


def has_frame(db: sqlite3.Connection, recording_id: int, offset: float) -> bool:
    sql = "SELECT 1 FROM frames WHERE recording_id = ? AND offset = ?"
    return bool(query_scalar(db, sql, recording_id, offset))


def insert_frames(
    db: sqlite3.Connection, recording: Recording, messages: Sequence[FrameMessage]
) -> None:
    """Insert `messages`, sorted by offset, and update the totals of `recording`."""
    db.executemany(
        "INSERT INTO frames VALUES (?, ?, ?, ?)",
        [(recording.id, message.offset, message.seconds, message.features) for message in messages],
    )
    end, has_gaps = recording.seconds, recording.has_gaps
    for message in messages:
        has_gaps = has_gaps or message.offset > end + MIN_GAP_SECONDS
        end = max(end, message.offset + message.seconds)
    db.execute(
        """UPDATE recordings SET seconds = ?, has_holes = ?, frames = frames + ?, updated = ?
           WHERE id = ?""",
        (end, has_gaps, len(messages), time.time(), recording.id),
    )


def insert_fingerprints(
    db: sqlite3.Connection, recording_id: int, fingerprints: Mapping[float, bytes]
) -> int:
    """Store, by offset, each fingerprint whose frame is stored and has none. Return the count."""
    return db.executemany(
        """INSERT OR IGNORE INTO fingerprints SELECT recording_id, offset, ?3 FROM frames
           WHERE recording_id = ?1 AND offset = ?2""",
        [(recording_id, *item) for item in fingerprints.items()],
    ).rowcount


def list_unmeasured_extents(
    db: sqlite3.Connection, recording_id: int, min_offset: float, max_offset: float
) -> list[tuple[float, float]]:
    """Return the offset and length of each frame in the range that lacks an optional feature."""
    is_this_frame = "recording_id = f.recording_id AND offset = f.offset"
    return db.execute(
        f"""SELECT offset, seconds FROM frames f
            WHERE recording_id = ? AND offset > ? AND offset < ?
            AND (NOT EXISTS (SELECT 1 FROM speech WHERE {is_this_frame})
                OR NOT EXISTS (SELECT 1 FROM fingerprints WHERE {is_this_frame}) AND seconds >= ?)
            ORDER BY offset""",
        (recording_id, min_offset, max_offset, MIN_FINGERPRINT_SECONDS),
    ).fetchall()


def erase_frames(
    db: sqlite3.Connection, recording_id: int, first_offset: float, last_offset: float
) -> None:
    """Overwrite and delete a recording's frames from `first_offset` to `last_offset` inclusive."""
    parameters = recording_id, first_offset, last_offset
    condition = "recording_id = ? AND offset BETWEEN ? AND ?"
    # A DELETE rebalances pages, which can leave copies of rows, so zero the features first.
    for table, column in (("frames", "features"), ("fingerprints", "spectrum")):
        sql = f"UPDATE {table} SET {column} = zeroblob(length({column})) WHERE {condition}"
        db.execute(sql, parameters)
    for table in ("speech", "fingerprints"):
        db.execute(f"DELETE FROM {table} WHERE {condition}", parameters)
    db.execute(
        """DELETE FROM place_anchors WHERE recording_id = ?1 AND offset >= ?2 AND offset <
           (SELECT offset + seconds FROM frames WHERE recording_id = ?1 AND offset = ?3)""",
        parameters,
    )
    erased_count = db.execute(f"DELETE FROM frames WHERE {condition}", parameters).rowcount
    db.execute(
        "UPDATE recordings SET has_holes = 1, frames = frames - ? WHERE id = ?",
        (erased_count, recording_id),
    )


def _merge_by_start(streams: list[Iterator[StoredFrame]]) -> Iterator[StoredFrame]:
    if len(streams) == 1:
        return streams[0]
    return iter(heapq.merge(*streams, key=lambda frame: (frame.start, -frame.seconds)))


def _iter_recording_frames(
    db: sqlite3.Connection, recording: Recording, span: Span
) -> Iterator[StoredFrame]:
    start = recording.start
    rows = db.execute(
        """SELECT ? + offset, seconds, offset, recording_id, features, spectrum
           FROM frames LEFT JOIN fingerprints USING (recording_id, offset)
           WHERE recording_id = ? AND offset >= ? AND offset < ? ORDER BY offset""",
        (start, recording.id, span.start - start - TIME_EPSILON, span.end - start - TIME_EPSILON),
    )
    # Reading in batches is faster than alternating with the detector for each row.
    while batch := rows.fetchmany(_BATCH_ROWS):
        yield from list(map(StoredFrame._make, batch))
