"""The `corrections` table: what the user stated. Where two overlap, the later one applies."""

import sqlite3
from typing import Literal, NamedTuple

from roomtone.storage.connection import insert_row
from roomtone.storage.recordings import get_recording_id_at, list_recordings_in_span
from roomtone.storage.timelines import Span

type CorrectionKind = Literal["add", "remove", "place", "exception"]
"""A boundary added or removed; a place stated, to be learnt from or for that visit only."""

_TOUCHES_SPAN = """timeline = ?1 AND start <= ?3
    AND end BETWEEN ?2 AND ?3 + 1 + (SELECT max(end - start) FROM corrections)"""


class Correction(NamedTuple):
    kind: CorrectionKind
    start: float
    end: float
    place_id: int | None
    is_open: bool
    """Whether a stated place extends past `end`, to the next change of sound."""
    confidence: float = 1
    """Below 1 for an imported stay."""


def insert_boundary_correction(
    db: sqlite3.Connection, kind: CorrectionKind, timeline: str, timestamp: float
) -> None:
    recording_id = get_recording_id_at(db, timeline, timestamp)
    span = Span(timeline, timestamp, timestamp)
    insert_row(db, "corrections", kind=kind, recording_id=recording_id, **span._asdict())


def insert_place_correction(
    db: sqlite3.Connection, kind: CorrectionKind, span: Span, place_id: int, *, is_open: bool
) -> None:
    """Insert one row for each recording in `span`, so that each part moves with its recording."""
    recordings = [r for r in list_recordings_in_span(db, span) if r.start < span.end]
    starts = [span.start, *(max(recording.start, span.start) for recording in recordings[1:])]
    for recording, start, end in zip(recordings, starts, [*starts[1:], span.end], strict=False):
        if start < end:
            insert_row(
                db,
                "corrections",
                kind=kind,
                recording_id=recording.id,
                place_id=place_id,
                is_open=is_open and end == span.end,
                **Span(span.timeline, start, end)._asdict(),
            )


def list_corrections(db: sqlite3.Connection, span: Span) -> list[Correction]:
    """Return the active corrections that touch `span`, in the order in which they were made."""
    rows = db.execute(
        f"""SELECT kind, start, end, place_id, is_open FROM corrections
            WHERE {_TOUCHES_SPAN} AND is_active ORDER BY +id""",
        span,
    )
    return [Correction(*row) for row in rows]


def trim_corrections(db: sqlite3.Connection, span: Span) -> None:
    """Delete the corrections inside `span`, and move the ends that lie inside it to its edges."""
    parameters = span._asdict()
    starts_inside = "timeline = :timeline AND end >= :start AND start BETWEEN :start AND :end"
    db.execute(f"DELETE FROM corrections WHERE {starts_inside} AND end <= :end", parameters)
    db.execute(f"UPDATE corrections SET start = :end WHERE {starts_inside}", parameters)
    db.execute(
        """UPDATE corrections SET end = :start WHERE timeline = :timeline
           AND start < :start AND end BETWEEN :start AND :end""",
        parameters,
    )
