"""Writing corrections that state a place, for the edits to share."""

import sqlite3
from collections.abc import Iterable
from datetime import tzinfo

from roomtone.common.times import format_offset, to_local_datetime
from roomtone.storage.corrections import CorrectionKind, insert_place_correction
from roomtone.storage.segments import SegmentRow, list_segments_overlapping
from roomtone.storage.timelines import SOURCE_TIMELINE_PREFIX, Span

# The detector may still find a change in the last minutes of a run.
_UNCONFIRMED_SECONDS = 600
_MIN_OPEN_STATEMENT_SECONDS = 120


def get_statement_kind(is_exception: bool) -> CorrectionKind:
    return "exception" if is_exception else "place"


def insert_visit_statement(
    db: sqlite3.Connection, span: Span, place_id: int, kind: CorrectionKind = "place"
) -> Span:
    """State the place of `span`. If it ends a run, it lasts until the next change of sound."""
    *_, last = list_segments_overlapping(db, span._replace(start=span.end - 0.01, end=span.end + 1))
    is_open = last.end < span.end + 0.01
    end = span.end
    if is_open:
        min_end = max(last.start, span.start) + _MIN_OPEN_STATEMENT_SECONDS
        end = min(end, max(end - _UNCONFIRMED_SECONDS, min_end))
    insert_place_correction(db, kind, span._replace(end=end), place_id, is_open=is_open)
    return span


def pin_segments(
    db: sqlite3.Connection, rows: Iterable[SegmentRow], place_id: int | None = None
) -> list[Span]:
    """State the unstated `rows` to be `place_id`, or their present place. Return their spans."""
    return [
        insert_visit_statement(db, row.span, stated_id)
        for row in rows
        if not row.is_user_stated and (stated_id := place_id or row.place_id)
    ]


def describe_time(timeline: str, timestamp: float, timezone: tzinfo | None) -> str:
    if not timeline.startswith(SOURCE_TIMELINE_PREFIX):
        return f"+{format_offset(timestamp)}"
    return f"{to_local_datetime(round(timestamp), timezone):%a %Y-%m-%d %H:%M}"


def describe_span(span: Span, timezone: tzinfo | None) -> str:
    start, end = (describe_time(span.timeline, time, timezone) for time in (span.start, span.end))
    return f"{start} to {end.removeprefix(start.rpartition(' ')[0]).strip()}"
