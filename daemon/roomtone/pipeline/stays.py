"""Applies imported stays to the pieces of a run whose place the user has not stated."""

import sqlite3
from collections.abc import Iterator, Sequence
from itertools import pairwise

from roomtone.pipeline.corrections import (
    Piece,
    find_nearest_index,
    find_statement,
    resolve_corrections,
)
from roomtone.pipeline.scope import Scope
from roomtone.storage.corrections import Correction
from roomtone.storage.segments import list_segments_before
from roomtone.storage.stays import SNAP_SECONDS, list_stays
from roomtone.storage.timelines import SOURCE_TIMELINE_PREFIX, TIME_EPSILON, Span

# A calendar tells where the user meant to be, and a track where the phone was.
_CONFIDENCE_BY_KIND = {"event": 0.7, "track": 0.9}
_MIN_PIECE_SECONDS = 30


def load_stay_statements(db: sqlite3.Connection, span: Span) -> list[Correction]:
    """Return the stays near `span` with no overlap. Tracks, then shorter stays, win."""
    if not span.timeline.startswith(SOURCE_TIMELINE_PREFIX):
        return []
    stays = list_stays(db, span.start - SNAP_SECONDS, span.end + SNAP_SECONDS)
    stays.sort(key=lambda stay: (_CONFIDENCE_BY_KIND[stay.kind], stay.start - stay.end, stay.id))
    corrections = [
        Correction("place", s.start, s.end, s.place_id, False, _CONFIDENCE_BY_KIND[s.kind])
        for s in stays
    ]
    return resolve_corrections(corrections).statements


def overlay_stays(
    pieces: Sequence[Piece], stays: Sequence[Correction], change_times: Sequence[float]
) -> Iterator[Piece]:
    """Cut the unstated `pieces` at the edges of `stays`, snapped to the sorted `change_times`."""

    def snap_time(timestamp: float, stay: Correction) -> float:
        tolerance = min(SNAP_SECONDS, (stay.end - stay.start) / 3)
        index = find_nearest_index(change_times, timestamp, tolerance)
        return timestamp if index is None else change_times[index]

    snapped = [s._replace(start=snap_time(s.start, s), end=snap_time(s.end, s)) for s in stays]
    snapped = resolve_corrections(snapped).statements
    edges = [time for stay in snapped for time in (stay.start, stay.end)]
    for piece in pieces:
        if piece.statement:
            yield piece
            continue
        timeline, start, end = piece.span
        cuts = [start]
        for time in edges:
            if cuts[-1] + _MIN_PIECE_SECONDS < time < end - _MIN_PIECE_SECONDS:
                cuts.append(time)
        for first, last in pairwise([*cuts, end]):
            yield Piece(Span(timeline, first, last), find_statement(snapped, (first + last) / 2))


def widen_scope(db: sqlite3.Connection, scope: Scope) -> Scope:
    """Extend a `scope` that starts at the edge of a stay, which may now snap to a later change."""
    timeline, start, _ = scope.span
    if not scope.run_spans or scope.run_spans[0].start != start:
        return scope
    stays = load_stay_statements(db, Span(timeline, start, start))
    edges = {time for stay in stays for time in (stay.start, stay.end)}
    while start in edges:
        previous = list_segments_before(db, timeline, start, 1)
        if not previous or previous[0].end < start - TIME_EPSILON:
            break
        start = previous[0].start
    first_run, *later_runs = scope.run_spans
    return Scope(scope.span._replace(start=start), [first_run._replace(start=start), *later_runs])
