"""Cuts detector runs into sound spans at the changes of sound, and samples them."""

import sqlite3
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise

from roomtone.pipeline.corrections import SAME_TIME_SECONDS
from roomtone.pipeline.places.changes import SpanChanges
from roomtone.pipeline.places.sampling import compute_samples, get_sampled_end
from roomtone.storage import sound_spans
from roomtone.storage.boundaries import list_detected_times
from roomtone.storage.runs import list_runs_near
from roomtone.storage.stated_spans import get_stated_minutes, set_stated_minutes
from roomtone.storage.timelines import TIME_EPSILON, Span


def rebuild_sound_spans(
    db: sqlite3.Connection, scope: Span, changed_frames: Sequence[Span], changes: SpanChanges
) -> None:
    """Replace the spans that overlap `scope`. One keeps its samples if its frames are the same."""
    previous = sound_spans.list_spans_overlapping(db, scope._replace(end=scope.start))
    scope = scope._replace(start=previous[0].start) if previous else scope
    new_spans = list(_cut_runs(db, scope))
    scope = scope._replace(end=max([scope.end, *(span.end for span in new_spans[-1:])]))
    old_rows = sound_spans.list_spans_starting_in(db, scope)
    old_starts, unmatched = [row.start for row in old_rows], {row.id: row for row in old_rows}
    changed_frames = [
        span
        for span in changed_frames
        if span.timeline == scope.timeline and span.start <= scope.end and span.end >= scope.start
    ]
    for span in new_spans:
        sampled = span._replace(end=get_sampled_end(span.start, span.end))
        index = bisect_right(old_starts, span.start + TIME_EPSILON) - 1
        if index >= 0 and old_starts[index] >= span.start - TIME_EPSILON:
            old_row = unmatched.pop(old_rows[index].id)
            row = sound_spans.update_span(db, old_row, end=span.end, sampled_end=sampled.end)
            if old_row.sampled_end == sampled.end and not any(
                other.start < sampled.end and other.end > span.start for other in changed_frames
            ):
                continue
        else:
            # The number at its middle is kept, as a claim if the sound's anchor is gone.
            index = bisect_right(old_starts, (span.start + span.end) / 2) - 1
            is_covered = index >= 0 and old_rows[index].end > span.start
            place_id = old_rows[index].place_id if is_covered else None
            row = sound_spans.insert_span(db, span, sampled.end, place_id)
        sound_spans.set_samples(db, row.id, compute_samples(db, sampled))
        changes.unscored_ids.add(row.id)
        changes.add_unclustered(span)
    stated_minutes = get_stated_minutes(db, unmatched) if unmatched else {}
    for row in unmatched.values():
        changes.add_stale_places(stated_minutes[row.id], row)
        changes.add_unclustered(row.span)
        changes.deleted_ids.add(row.id)
        set_stated_minutes(db, row, {})
        sound_spans.delete_span(db, row.id)


def _cut_runs(db: sqlite3.Connection, scope: Span) -> Iterator[Span]:
    for run in reversed(list_runs_near(db, scope, -TIME_EPSILON)):
        start = max(run.start, scope.start)
        interior = Span(scope.timeline, start + SAME_TIME_SECONDS, run.end - SAME_TIME_SECONDS)
        cuts = [start, *list_detected_times(db, interior), run.end]
        yield from (Span(scope.timeline, *pair) for pair in pairwise(sorted(set(cuts))))
