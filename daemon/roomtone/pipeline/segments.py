"""Stage 2: cuts detector runs into segments, and gives the stated ones their places."""

import sqlite3
from bisect import bisect_right
from collections.abc import Sequence

from roomtone.pipeline.corrections import (
    Piece,
    ResolvedCorrections,
    cut_run,
    find_nearest_index,
    resolve_corrections,
)
from roomtone.pipeline.scope import MATCH_TOLERANCE_SECONDS, Scope, Trigger
from roomtone.pipeline.stays import load_stay_statements, overlay_stays
from roomtone.storage import segments
from roomtone.storage.boundaries import list_boundary_rows
from roomtone.storage.corrections import list_corrections
from roomtone.storage.segments import SegmentPlace, SegmentRow
from roomtone.storage.stays import SNAP_SECONDS
from roomtone.storage.timelines import TIME_EPSILON, Span

# A segment is sampled and decided again when its length has changed by this fraction.
_GROWING_RESAMPLE_FRACTION = 0.3
_RESAMPLE_FRACTION = 0.02


def rebuild_segments(
    db: sqlite3.Connection, scope: Scope, changed_spans: Sequence[Span], trigger: Trigger
) -> list[SegmentRow]:
    """Replace the segments that start in `scope.span`. Return those that need a place."""
    timeline, start, end = scope.span
    old_rows = segments.list_segments_starting_in(
        db, Span(timeline, start - TIME_EPSILON, end - TIME_EPSILON)
    )
    old_starts, unmatched = [row.start for row in old_rows], {row.id: row for row in old_rows}
    pieces = [piece for run_span in scope.run_spans for piece in _cut_run(db, run_span)]
    changed_frames = [
        span for span in changed_spans if span.timeline == timeline and span.start <= end
    ]
    undecided = []
    for piece in pieces:
        index = bisect_right(old_starts, piece.span.start + TIME_EPSILON) - 1
        if index >= 0 and abs(old_starts[index] - piece.span.start) <= TIME_EPSILON:
            row = unmatched.pop(old_rows[index].id)
        else:
            # The place at its middle is kept, so that an unnamed place can keep its number.
            index = bisect_right(old_starts, (piece.span.start + piece.span.end) / 2) - 1
            place_id = old_rows[index].place_id if index >= 0 else None
            row = segments.insert_segment(db, piece.span, place_id)
        has_new_frames = trigger is Trigger.FRAMES_CHANGED and any(
            span.start < piece.span.end and span.end > piece.span.start for span in changed_frames
        )
        is_growing = trigger is Trigger.FRAMES_ADDED and piece is pieces[-1]
        row, is_stale = _update_segment(db, row, piece, is_growing, has_new_frames)
        if not row.statement and (is_stale or trigger is Trigger.REDETECT):
            undecided.append(row)
    for segment_id in unmatched:
        segments.delete_segment(db, segment_id)
    return undecided


def load_corrections(db: sqlite3.Connection, span: Span) -> ResolvedCorrections:
    return resolve_corrections(list_corrections(db, _widen_span(span)))


def _widen_span(span: Span, margin: float = MATCH_TOLERANCE_SECONDS + 1) -> Span:
    return Span(span.timeline, span.start - margin, span.end + margin)


def _cut_run(db: sqlite3.Connection, run_span: Span) -> list[Piece]:
    detected_times = _list_detected_times(db, _widen_span(run_span))
    pieces = cut_run(run_span, detected_times, load_corrections(db, run_span))
    if not (stays := load_stay_statements(db, run_span)):
        return pieces
    # An edge outside `run_span` can snap into it, or to a nearer change further outside.
    change_times = _list_change_times(db, _widen_span(run_span, 2 * SNAP_SECONDS))
    return list(overlay_stays(pieces, stays, change_times))


def _list_detected_times(db: sqlite3.Connection, span: Span) -> list[float]:
    return [row.start for row in list_boundary_rows(db, span) if row.is_detected]


def _list_change_times(db: sqlite3.Connection, span: Span) -> list[float]:
    """Return the times of the changes that the user stated, or that were detected and kept."""
    statements, added_times, removed_times = load_corrections(db, span)
    stated_times = [t for s in statements for t in (s.start, s.end)[: 1 if s.is_open else 2]]
    replaced_times = sorted([*stated_times, *removed_times])
    detected_times = _list_detected_times(db, span)
    kept_times = [t for t in detected_times if find_nearest_index(replaced_times, t) is None]
    return sorted([*stated_times, *added_times, *kept_times])


def _update_segment(
    db: sqlite3.Connection, row: SegmentRow, piece: Piece, is_growing: bool, has_new_frames: bool
) -> tuple[SegmentRow, bool]:
    """Make `row` equal `piece`. Return the new row, and whether its place must be decided."""
    if row.end != piece.span.end:
        segments.set_segment_end(db, row.id, piece.span.end)
        row = row._replace(end=piece.span.end)
    fraction = _GROWING_RESAMPLE_FRACTION if is_growing else _RESAMPLE_FRACTION
    length_change = abs(row.end - row.start - row.sampled_seconds)
    is_stale = has_new_frames or length_change >= fraction * row.sampled_seconds
    if is_stale:
        segments.clear_samples(db, row)
        row = row._replace(sampled_seconds=row.end - row.start)
    statement = piece.statement
    kind, place_id = (statement.kind, statement.place_id) if statement else ("", row.place_id)
    confidence = statement.confidence if statement else None
    if (kind, place_id) != (row.statement, row.place_id) or (kind and confidence != row.confidence):
        segments.set_statement(db, row, kind, SegmentPlace(place_id, confidence))
        return row._replace(statement=kind, place_id=place_id), True
    return row, is_stale
