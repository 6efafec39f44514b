"""Joins the clusters of different timelines into sounds.

The first span of a cluster links to the best earlier match on another timeline. That depends on
pairs of spans alone, so one recorder's backlog does not cluster the other recorders again.
"""

import heapq
import sqlite3
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from itertools import batched
from math import inf

import numpy as np

from roomtone.detection.places.clustering import compute_link_log_odds, is_linkable
from roomtone.detection.places.parameters import PlaceParameters
from roomtone.detection.places.profiles import decode_profiles
from roomtone.storage import sound_spans
from roomtone.storage.sound_spans import SpanRow

_BATCH_ROWS = 512

type _Entry = tuple[SpanRow, bytes]
"""A span and its cluster's profile."""


def update_links(
    db: sqlite3.Connection,
    changed_rows: Collection[SpanRow],
    deleted_ids: Collection[int],
    parameters: PlaceParameters,
) -> set[int]:
    """Update the links and sounds after `changed_rows`. Return the spans whose sound changed."""
    orphans = sound_spans.list_spans_linked_to(db, [*deleted_ids, *(r.id for r in changed_rows)])
    first_rows = {row.id: row for row in (*changed_rows, *orphans) if row.cluster_size == 1}
    linkable = [row for row in changed_rows if is_linkable(row.cluster_size or 0)]
    for rows in batched(linkable, _BATCH_ROWS, strict=False):
        start = min(row.order[0] for row in rows)
        later = sound_spans.iter_link_rows(db, _get_sole_timeline(rows), start, inf, are_first=True)
        for row, score, _ in _iter_matches(later, _load_entries(db, rows), parameters):
            if score >= (row.link_score or 0):
                first_rows[row.id] = row
    for rows in batched(first_rows.values(), _BATCH_ROWS, strict=False):
        _link_rows(db, rows, parameters)
    return _propagate_sounds(db, {*first_rows, *(row.cluster_id or 0 for row in changed_rows)})


def _link_rows(
    db: sqlite3.Connection, rows: Collection[SpanRow], parameters: PlaceParameters
) -> None:
    end, entries = max(row.order[0] for row in rows), _load_entries(db, rows)
    earlier = sound_spans.iter_link_rows(db, _get_sole_timeline(rows), -inf, end, are_first=False)
    best: dict[int, tuple[float, SpanRow]] = {}
    for targets in batched(earlier, _BATCH_ROWS, strict=False):
        for row, score, target in _iter_matches(entries, targets, parameters):
            best_score, best_target = best.setdefault(row.id, (score, target))
            if (-score, target.order) < (-best_score, best_target.order):
                best[row.id] = score, target
    for row in rows:
        link_score, link = best.get(row.id, (None, None))
        sound_spans.update_span(db, row, link_id=link.id if link else None, link_score=link_score)


def _iter_matches(
    entries: Iterable[_Entry], targets: Iterable[_Entry], parameters: PlaceParameters
) -> Iterator[tuple[SpanRow, float, SpanRow]]:
    """Yield each of `entries` that matches one of `targets`, with the best score and its target."""
    targets = sorted(targets, key=lambda target: target[0].order)
    orders = [row.order for row, _ in targets]
    timelines = np.array([row.timeline for row, _ in targets])
    target_profiles = decode_profiles(profile for _, profile in targets)
    for batch in batched(entries, _BATCH_ROWS, strict=False):
        profiles = decode_profiles(profile for _, profile in batch)
        # Rounded, so that a tie does not depend on the size of the matrix.
        scores = compute_link_log_odds(profiles, target_profiles, parameters).round(2)
        earlier_counts = np.array([bisect_left(orders, row.order) for row, _ in batch])
        scores *= np.arange(len(targets)) < earlier_counts[:, None]
        scores *= np.array([row.timeline for row, _ in batch])[:, None] != timelines
        for (row, _), score, index in zip(batch, scores.max(1), scores.argmax(1), strict=True):
            if score > 0:
                yield row, float(score), targets[index][0]


def _propagate_sounds(db: sqlite3.Connection, cluster_ids: Iterable[int]) -> set[int]:
    """Give each cluster the sound of its link, and pass changes on to those that link to it."""
    queue = sorted((row.order, row) for row in sound_spans.list_spans_by_id(db, cluster_ids))
    queued_ids, moved_ids = {row.id for _, row in queue}, set[int]()
    while queue:  # A link points to an earlier span, so its sound is already final.
        _, row = heapq.heappop(queue)
        links = sound_spans.list_spans_by_id(db, [row.link_id]) if row.link_id else []
        sound_id = (links[0].sound_id if links else None) or row.id
        if span_ids := sound_spans.set_cluster_sound(db, row.id, sound_id):
            moved_ids.update(span_ids)
            for child in sound_spans.list_spans_linked_to(db, span_ids):
                if child.id not in queued_ids:
                    queued_ids.add(child.id)
                    heapq.heappush(queue, (child.order, child))
    return moved_ids


def _load_entries(db: sqlite3.Connection, rows: Iterable[SpanRow]) -> list[_Entry]:
    return [(row, p[1]) for row in rows if (p := sound_spans.find_profiles(db, row.id))]


def _get_sole_timeline(rows: Iterable[SpanRow]) -> str:
    """Return the timeline of `rows` if they have only one, or else an empty string."""
    timelines = {row.timeline for row in rows}
    return timelines.pop() if len(timelines) == 1 else ""
