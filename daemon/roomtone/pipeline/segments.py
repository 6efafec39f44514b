"""Stage 3: cuts detector runs into segments, and gives the stated ones their places."""

import sqlite3
from bisect import bisect_right

from roomtone.pipeline.corrections import (
    Piece,
    ResolvedCorrections,
    cut_run,
    find_nearest_index,
    resolve_corrections,
)
from roomtone.pipeline.scope import MATCH_TOLERANCE_SECONDS, Scope
from roomtone.pipeline.stays import load_stay_statements, overlay_stays
from roomtone.storage import segments
from roomtone.storage.boundaries import list_detected_times
from roomtone.storage.corrections import list_corrections
from roomtone.storage.segments import SegmentPlace, SegmentRow
from roomtone.storage.stays import SNAP_SECONDS
from roomtone.storage.timelines import TIME_EPSILON, Span


def rebuild_segments(db: sqlite3.Connection, scope: Scope) -> None:
    """Replace the segments that start in `scope.span`. An unstated one has yet to be guessed."""
    timeline, start, end = scope.span
    old_rows = segments.list_segments_starting_in(
        db, Span(timeline, start - TIME_EPSILON, end - TIME_EPSILON)
    )
    old_starts, unmatched = [row.start for row in old_rows], {row.id: row for row in old_rows}
    for piece in [piece for run_span in scope.run_spans for piece in _cut_run(db, run_span)]:
        index = bisect_right(old_starts, piece.span.start + TIME_EPSILON) - 1
        if index >= 0 and abs(old_starts[index] - piece.span.start) <= TIME_EPSILON:
            row = unmatched.pop(old_rows[index].id)
        else:
            # It starts with the place at its middle, so that an edit can report what changed.
            index = bisect_right(old_starts, (piece.span.start + piece.span.end) / 2) - 1
            place_id = old_rows[index].place_id if index >= 0 else None
            row = segments.insert_segment(db, piece.span, place_id)
        _update_segment(db, row, piece)
    for segment_id in unmatched:
        segments.delete_segment(db, segment_id)


def load_corrections(db: sqlite3.Connection, span: Span) -> ResolvedCorrections:
    return resolve_corrections(list_corrections(db, _widen_span(span)))


def _widen_span(span: Span, margin: float = MATCH_TOLERANCE_SECONDS + 1) -> Span:
    return Span(span.timeline, span.start - margin, span.end + margin)


def _cut_run(db: sqlite3.Connection, run_span: Span) -> list[Piece]:
    detected_times = list_detected_times(db, _widen_span(run_span))
    pieces = cut_run(run_span, detected_times, load_corrections(db, run_span))
    if not (stays := load_stay_statements(db, run_span)):
        return pieces
    # An edge outside `run_span` can snap into it, or to a nearer change further outside.
    change_times = _list_change_times(db, _widen_span(run_span, 2 * SNAP_SECONDS))
    return list(overlay_stays(pieces, stays, change_times))


def _list_change_times(db: sqlite3.Connection, span: Span) -> list[float]:
    """Return the times of the changes that the user stated, or that were detected and kept."""
    statements, added_times, removed_times = load_corrections(db, span)
    stated_times = [t for s in statements for t in (s.start, s.end)[: 1 if s.is_open else 2]]
    replaced_times = sorted([*stated_times, *removed_times])
    detected_times = list_detected_times(db, span)
    kept_times = [t for t in detected_times if find_nearest_index(replaced_times, t) is None]
    return sorted([*stated_times, *added_times, *kept_times])


def _update_segment(db: sqlite3.Connection, row: SegmentRow, piece: Piece) -> None:
    if row.end != piece.span.end:
        segments.set_segment_end(db, row.id, piece.span.end)
    statement = piece.statement
    kind, place_id = (statement.kind, statement.place_id) if statement else ("", row.place_id)
    confidence = statement.confidence if statement else None
    if (kind, place_id) != (row.statement, row.place_id) or (kind and confidence != row.confidence):
        segments.set_statement(db, row, kind, SegmentPlace(place_id, confidence))
