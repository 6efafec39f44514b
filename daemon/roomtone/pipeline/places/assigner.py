"""The pipeline's one interface to the place model."""

import sqlite3
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from roomtone.detection.places.naming import choose_place, compute_learnt_minutes
from roomtone.detection.places.parameters import PlaceParameters
from roomtone.pipeline.places.changes import SpanChanges
from roomtone.pipeline.places.clusters import update_clusters
from roomtone.pipeline.places.links import update_links
from roomtone.pipeline.places.numbers import update_numbers
from roomtone.pipeline.places.odds import OddsCalculator, decode_log_odds, get_earliest_reach
from roomtone.pipeline.places.sound_spans import rebuild_sound_spans
from roomtone.pipeline.scope import merge_nearby_spans
from roomtone.storage import segments, sound_spans, stated_spans
from roomtone.storage.segments import SegmentPlace, SegmentRow
from roomtone.storage.sound_spans import SpanRow
from roomtone.storage.timelines import Span


class Revision(NamedTuple):
    """A change of the place of a segment that is not stated."""

    span: Span
    old_place_id: int | None
    new_place_id: int


class PlaceAssigner:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._parameters = PlaceParameters()
        self._calculator = OddsCalculator(db, self._parameters)

    def update_sounds(
        self,
        scopes: Iterable[Span],
        changed_frames: Sequence[Span],
        changes: SpanChanges,
        *,
        can_defer: bool = False,
    ) -> None:
        """Derive the sounds in `scopes`, and all that `changes` then holds, from frames alone."""
        db, parameters = self._db, self._parameters
        for scope in scopes:
            rebuild_sound_spans(db, scope, changed_frames, changes)
        if not changes.unclustered:
            return
        changed_rows = [
            row
            for span in changes.unclustered.values()
            for row in update_clusters(db, span, changes, parameters, can_defer=can_defer)
        ]
        if moved_ids := update_links(db, changed_rows, changes.deleted_ids, parameters):
            changes.unscored_ids |= moved_ids
            changes.unplaced_ids.update(update_numbers(db, moved_ids))

    def assign_places(self, scopes: Iterable[Span], changes: SpanChanges) -> list[Revision]:
        """Learn from the statements in `scopes`, and guess again what they or `changes` affect."""
        db, calculator = self._db, self._calculator
        changed_rows = sound_spans.list_spans_by_id(db, changes.unscored_ids | changes.unplaced_ids)
        spans, unscored = list[Span](), list[SpanRow]()
        for span in merge_nearby_spans([*scopes, *(row.span for row in changed_rows)]):
            rows = self._learn_statements(span, changes)
            unscored += (row for row in rows if row.log_odds is None)
            spans += (row.span for row in rows)
        calculator.invalidate_places(changes.stale_places)
        if changes.stale_places:
            start = get_earliest_reach(min(changes.stale_places.values()))
            scored = sound_spans.list_scored_spans(db, start)
            spans += (row.span for row in calculator.update_odds(scored, changes.stale_places))
        spans += (row.span for row in calculator.update_odds(unscored))
        return [
            revision for span in merge_nearby_spans(spans) for revision in self._guess_places(span)
        ]

    def _learn_statements(self, span: Span, changes: SpanChanges) -> list[SpanRow]:
        """Update `stated_spans` in `span`. Return the sound spans that need a guess."""
        db, groups = self._db, _pair_with_segments(self._db, span)
        stored = stated_spans.get_stated_minutes(db, (row.id for row, _ in groups))
        unstated_rows = []
        for row, row_segments in groups:
            seconds = Counter[int]()
            for segment in row_segments:
                if segment.statement == "place" and segment.place_id:
                    seconds[segment.place_id] += round(segment.end - segment.start)
            minutes = {
                id: compute_learnt_minutes(s, row.end - row.start) for id, s in seconds.items()
            }
            minutes = {id: value for id, value in minutes.items() if value}
            is_changed = row.id in changes.unscored_ids
            if is_changed or minutes != stored[row.id]:
                changes.add_stale_places(minutes | stored[row.id], row)
            if minutes != stored[row.id]:
                stated_spans.set_stated_minutes(db, row, minutes)
            needs_guess = not all(segment.statement for segment in row_segments)
            if is_changed or not needs_guess:
                row = sound_spans.update_span(db, row, log_odds=None)
            unstated_rows += [row] * needs_guess
        return unstated_rows

    def _guess_places(self, span: Span) -> Iterator[Revision]:
        for row, row_segments in _pair_with_segments(self._db, span):
            guess = choose_place(decode_log_odds(row), row.place_id or 0, row.confidence or 0)
            candidates = segments.encode_candidates(guess.candidate_ids)
            place = SegmentPlace(guess.place_id, guess.confidence, candidates)
            for segment in row_segments:
                if not segment.statement:
                    segments.set_segment_place(self._db, segment, place)
                    if segment.place_id != guess.place_id:
                        yield Revision(segment.span, segment.place_id, guess.place_id)


def _pair_with_segments(
    db: sqlite3.Connection, span: Span
) -> list[tuple[SpanRow, list[SegmentRow]]]:
    """Return each sound span that overlaps `span`, with the segments whose middles it contains."""
    if not (rows := sound_spans.list_spans_overlapping(db, span)):
        return []
    groups: list[tuple[SpanRow, list[SegmentRow]]] = [(row, []) for row in rows]
    starts, end = [row.start for row in rows], rows[-1].end
    for segment in segments.list_segments_overlapping(db, Span(span.timeline, starts[0], end)):
        if starts[0] <= (middle := (segment.start + segment.end) / 2) < end:
            groups[bisect_right(starts, middle) - 1][1].append(segment)
    return groups
