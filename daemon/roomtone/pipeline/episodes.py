"""Stage 5: joins adjacent segments of one place into episodes, and sets the boundaries' states."""

import sqlite3
from bisect import bisect_right
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from roomtone.pipeline.boundaries import set_active_boundaries
from roomtone.pipeline.corrections import SAME_TIME_SECONDS, find_nearest_index
from roomtone.pipeline.scope import Trigger, merge_nearby_spans
from roomtone.pipeline.segments import load_corrections
from roomtone.storage import episodes
from roomtone.storage.boundaries import confirm_finished_boundaries
from roomtone.storage.episodes import EpisodeRow
from roomtone.storage.segments import list_segments_before, list_segments_starting_in
from roomtone.storage.timelines import TIME_EPSILON, Span


class _Visit(NamedTuple):
    span: Span
    place_id: int | None


def rebuild_episodes(db: sqlite3.Connection, spans: Iterable[Span], trigger: Trigger) -> list[Span]:
    """Replace the episodes in `spans`. A similar one keeps its id.

    Return the spans whose episodes may have a new total of speech.
    """
    rebuilt_spans = []
    for span in merge_nearby_spans(spans):
        rebuilt_spans += _rebuild_span(db, span, trigger)
        confirm_finished_boundaries(db, span.timeline)
    return rebuilt_spans


def _rebuild_span(db: sqlite3.Connection, span: Span, trigger: Trigger) -> list[Span]:
    timeline, start = span.timeline, span.start - TIME_EPSILON
    old_rows = episodes.list_episodes_starting_in(
        db, Span(timeline, start, span.end + TIME_EPSILON)
    )
    visits = []
    # The episode before the span may continue into it. Its earlier segments need not be read.
    previous = list_segments_before(db, timeline, start, 1)
    head = episodes.find_episode_before(db, timeline, start)
    if head and previous and previous[0].end > start:
        old_rows.insert(0, head)
        visits.append(_Visit(Span(timeline, head.start, previous[0].end), previous[0].place_id))
    end = max([span.end, *(row.end for row in old_rows)])
    added_times = load_corrections(db, Span(timeline, start, end)).added_times
    for segment in list_segments_starting_in(db, Span(timeline, start, end - TIME_EPSILON)):
        if (
            visits
            and visits[-1].place_id == segment.place_id
            and segment.start - visits[-1].span.end < TIME_EPSILON
            and find_nearest_index(added_times, segment.start, SAME_TIME_SECONDS) is None
        ):
            visits[-1] = _Visit(visits[-1].span._replace(end=segment.end), segment.place_id)
        else:
            visits.append(_Visit(segment.span, segment.place_id))
    _replace_episodes(db, old_rows, visits, is_append=trigger is Trigger.FRAMES_ADDED)
    change_times = [
        later.span.start
        for earlier, later in pairwise(visits)
        if later.span.start - earlier.span.end < TIME_EPSILON
    ]
    set_active_boundaries(db, Span(timeline, start, end - TIME_EPSILON), change_times)
    if trigger is not Trigger.EDITED:
        return [Span(timeline, start, end)]
    old_spans = {Span(timeline, row.start, row.end) for row in old_rows}
    return [visit.span for visit in visits if visit.span not in old_spans]


def _replace_episodes(
    db: sqlite3.Connection, old_rows: list[EpisodeRow], visits: list[_Visit], *, is_append: bool
) -> None:
    old_starts, unmatched = [row.start for row in old_rows], {row.id: row for row in old_rows}
    row = None
    for span, place_id in visits:
        row = _find_previous_version(old_rows, old_starts, span)
        if row is None or unmatched.pop(row.id, None) is None:
            row = episodes.insert_episode(db, span)
        episodes.update_episode(db, row, span, place_id, is_append=is_append)
    for episode_id in unmatched:
        episodes.delete_episode(db, episode_id)
    if row and old_rows and old_rows[-1].id in unmatched:
        # The last published arrival is void, so the episode that absorbed it is published again.
        episodes.republish_episode(db, row.id)


def _find_previous_version(
    rows: list[EpisodeRow], starts: list[float], span: Span
) -> EpisodeRow | None:
    """Return the row that starts with `span` or, failing that, shares most of its time."""
    index = bisect_right(starts, span.start + TIME_EPSILON) - 1
    if index >= 0 and starts[index] > span.start - TIME_EPSILON:
        return rows[index]
    index = bisect_right(starts, (span.start + span.end) / 2) - 1
    if index >= 0 and span.start < (rows[index].start + rows[index].end) / 2 < span.end:
        return rows[index]
    return None
