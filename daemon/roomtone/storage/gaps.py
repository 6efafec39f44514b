"""Gaps: the intervals in which a source has no frames, computed from its recordings."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from roomtone.storage.forgotten import has_forgotten_frames, is_time_forgotten
from roomtone.storage.frames import list_frame_extents
from roomtone.storage.recordings import (
    Recording,
    list_recordings_in_span,
    widen_to_adjacent_recordings,
)
from roomtone.storage.records import Gap
from roomtone.storage.sources import list_sources
from roomtone.storage.timelines import MIN_GAP_SECONDS, QueryFilter, Span, get_source_timeline

# File names give the start to the second at best, and often only to the minute.
_MIN_GAP_BETWEEN_UPLOADS_SECONDS = 60
_LOST_AUDIO = "sound was lost"


class _ContiguousRange(NamedTuple):
    start: float
    end: float
    min_gap_seconds: float
    """An interval before `start` is a gap only if it is longer than this."""
    gap_cause: str
    date_doubt: str


def list_gaps(db: sqlite3.Connection, query_filter: QueryFilter) -> list[Gap]:
    """Return the gaps between recorded times that overlap the filter's range, oldest first."""
    gaps = [
        gap
        for source in query_filter.sources or list_sources(db)
        for gap in _iter_source_gaps(db, source, query_filter)
        if gap.end > query_filter.start and gap.start < query_filter.end
    ]
    return sorted(gaps, key=lambda gap: gap.start)


def _iter_source_gaps(
    db: sqlite3.Connection, source: str, query_filter: QueryFilter
) -> Iterator[Gap]:
    span = Span(get_source_timeline(source), query_filter.start, query_filter.end)
    # A gap may extend past either end of the span.
    recordings = list_recordings_in_span(db, widen_to_adjacent_recordings(db, span))
    ranges = [part for recording in recordings for part in _iter_contiguous_ranges(db, recording)]
    previous_end, previous_doubt = None, ""
    for start, end, min_gap_seconds, cause, date_doubt in sorted(ranges):
        if previous_end is not None and start - previous_end > min_gap_seconds:
            interior = db, source, previous_end + 1, start - 1
            # Capture drops a forgotten minute that was in progress, so only its time is stored.
            if has_forgotten_frames(*interior) or (
                cause == _LOST_AUDIO and is_time_forgotten(*interior)
            ):
                cause = "forgotten"
            yield Gap(source, previous_end, start, cause, previous_doubt or date_doubt)
        previous_end, previous_doubt = max(previous_end or end, end), date_doubt


def _iter_contiguous_ranges(
    db: sqlite3.Connection, recording: Recording
) -> Iterator[_ContiguousRange]:
    _, origin, end = recording.span
    min_gap = 0.001 if recording.boot_id else _MIN_GAP_BETWEEN_UPLOADS_SECONDS
    cause = recording.gap_cause or "not recording"
    if not recording.has_gaps:
        yield _ContiguousRange(origin, end, min_gap, cause, recording.date_doubt)
        return
    extents = list_frame_extents(db, recording.id)
    range_start = range_end = extents[0][0]
    for offset, seconds in extents:
        if offset > range_end + MIN_GAP_SECONDS:
            yield _ContiguousRange(
                origin + range_start, origin + range_end, min_gap, cause, recording.date_doubt
            )
            range_start, min_gap, cause = offset, MIN_GAP_SECONDS, _LOST_AUDIO
        range_end = offset + seconds
    yield _ContiguousRange(
        origin + range_start, origin + range_end, min_gap, cause, recording.date_doubt
    )
