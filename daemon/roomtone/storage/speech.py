"""The `speech` table, and the totals of speech in `episodes`."""

import sqlite3
from collections.abc import Iterable

from roomtone.storage.connection import query_scalar
from roomtone.storage.recordings import list_recordings_in_span
from roomtone.storage.timelines import MAX_FRAME_SECONDS, TIME_EPSILON, Span

_SELECT_FRAMES = """SELECT offset, seconds FROM frames f
    WHERE recording_id = ? AND offset > ? AND offset < ?"""
_IS_MEASURED = """EXISTS
    (SELECT 1 FROM speech WHERE recording_id = f.recording_id AND offset = f.offset)"""


def build_speech_seconds_query(start_sql: str, end_sql: str) -> str:
    """Return SQL for the seconds of speech from `start_sql` to `end_sql` on `x.timeline`.

    A conversation that crosses either end counts in proportion to its overlap.
    """
    return f"""(SELECT CAST(round(total(c.speech_seconds / (c.end - c.start)
            * (min(c.end, {end_sql}) - max(c.start, {start_sql})))) AS INTEGER)
        FROM conversations c WHERE c.timeline = x.timeline AND c.start < {end_sql}
        AND c.start >= {start_sql} - (SELECT max(end - start) FROM conversations)
        AND c.end > {start_sql})"""


def insert_speech_masks(
    db: sqlite3.Connection, recording_id: int, masks: Iterable[tuple[float, int]]
) -> int:
    """Store each (offset, mask) whose frame is stored and has no mask. Return how many were."""
    return db.executemany(
        """INSERT OR IGNORE INTO speech SELECT recording_id, offset, ?3 FROM frames
           WHERE recording_id = ?1 AND offset = ?2""",
        [(recording_id, offset, mask) for offset, mask in masks],
    ).rowcount


def list_speech_times(db: sqlite3.Connection, span: Span) -> list[float]:
    """Return the start of each second of speech that starts in `span`, in order."""
    times: list[float] = []
    for recording in list_recordings_in_span(db, span):
        rows = db.execute(
            """SELECT ?2 + offset, mask FROM speech
               WHERE recording_id = ?1 AND offset BETWEEN ?3 - ?2 AND ?4 - ?2 AND mask""",
            (recording.id, recording.start, span.start - MAX_FRAME_SECONDS, span.end),
        )
        for start, mask in rows:
            times += (start + index for index in range(mask.bit_length()) if mask >> index & 1)
    return sorted(time for time in times if span.start <= time < span.end)


def has_unmeasured_frames(db: sqlite3.Connection, span: Span) -> bool:
    return any(
        query_scalar(
            db,
            # `iif` reads `seconds` last, so that a measured frame costs no read of its page.
            f"{_SELECT_FRAMES} AND iif({_IS_MEASURED}, 0, offset + seconds > ?) LIMIT 1",
            recording.id,
            span.start - recording.start - MAX_FRAME_SECONDS,
            span.end - recording.start - TIME_EPSILON,
            span.start - recording.start + TIME_EPSILON,
        )
        is not None
        for recording in list_recordings_in_span(db, span)
    )


def set_episode_speech(db: sqlite3.Connection, episode_id: int, *, is_measured: bool) -> None:
    total = build_speech_seconds_query("x.start", "x.end") if is_measured else "NULL"
    db.execute(
        f"""UPDATE episodes AS x SET speech_seconds = {total}
            WHERE id = ? AND speech_seconds IS NOT {total}""",
        (episode_id,),
    )
