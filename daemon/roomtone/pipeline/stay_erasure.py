"""Erases the imported stays and the marks of a forgotten span."""

import sqlite3
from collections.abc import Iterable
from dataclasses import replace

from roomtone.storage import edit_log, marks, stays
from roomtone.storage.stays import MIN_STAY_SECONDS, Stay
from roomtone.storage.timelines import SOURCE_TIMELINE_PREFIX, Span


def subtract_ranges(stay: Stay, ranges: Iterable[tuple[float, float]]) -> list[Stay]:
    """Return the parts of `stay` outside the sorted `ranges` that are long enough to be stays."""
    parts, start = [], stay.start
    for range_start, range_end in ranges:
        if range_start < stay.end and range_end > start:
            parts.append(replace(stay, start=start, end=range_start))
            start = range_end
    parts.append(replace(stay, start=start))
    return [part for part in parts if part.end - part.start >= MIN_STAY_SECONDS]


def erase_stays_and_marks(db: sqlite3.Connection, span: Span) -> list[Span]:
    """Erase those of `span`, for all sources. Return the spans whose segments depended on them."""
    if not span.timeline.startswith(SOURCE_TIMELINE_PREFIX):
        edit_log.purge_rows(db, "marks", marks.delete_undated_marks(db, span))
        return []
    edit_log.purge_rows(db, "marks", marks.delete_marks(db, span.start, span.end))
    stored = stays.list_stored_stays(db, span.start, span.end)
    stay_ids = [stay.id for stay, _ in stored]
    affected_spans = stays.list_affected_spans(db, stay_ids)
    for stay, is_current in stored:
        stays.delete_stay(db, stay.id)
        for part in subtract_ranges(stay, [(span.start, span.end)]) if is_current else ():
            stays.insert_stay(db, part)
    edit_log.purge_rows(db, "stays", stay_ids)
    return affected_spans
