"""Clusters a timeline's sound spans again, from the first that changed."""

import sqlite3
from collections.abc import Iterator
from math import inf

from roomtone.detection.places import clustering
from roomtone.detection.places.clustering import Cluster, ClusterHistory, SoundSpan
from roomtone.detection.places.parameters import PlaceParameters
from roomtone.detection.places.profiles import decode_profiles, encode_profile
from roomtone.detection.places.samples import SpanSamples
from roomtone.pipeline.places.changes import SpanChanges
from roomtone.storage import sound_spans
from roomtone.storage.deferred_spans import defer_span
from roomtone.storage.sound_spans import SpanRow
from roomtone.storage.timelines import TIME_EPSILON, Span

# About ten days. Otherwise each batch of an old upload would cluster all later months again.
_MAX_IMMEDIATE_SPANS = 500


def update_clusters(
    db: sqlite3.Connection,
    changed: Span,
    changes: SpanChanges,
    parameters: PlaceParameters,
    *,
    can_defer: bool,
) -> list[SpanRow]:
    """Cluster the spans from `changed` on. Return those whose cluster or its profile changed."""
    timeline, start, end = changed.timeline, changed.start, inf
    earlier = sound_spans.list_spans_before(db, timeline, start, clustering.SIGNATURE_WINDOW_SPANS)
    if len(earlier) < clustering.WARMUP_SPANS:
        start, earlier = -inf, []
    if can_defer and _should_defer(db, changed._replace(start=start), changes.deleted_ids):
        defer_span(db, changed, "clustering")
        end = changed.end
    if not (rows := sound_spans.list_spans_starting_in(db, Span(timeline, start, end))):
        return []
    memberships = clustering.cluster_spans(
        _iter_sound_spans(db, rows, earlier[-1].end if earlier else -inf),
        _load_history(db, earlier, rows[0]),
        parameters,
        is_single_file=not rows[0].is_dated,
    )
    changed_rows = []
    for old_row, (_, profile, cluster, confidence) in zip(rows, memberships, strict=True):
        row = sound_spans.update_span(
            db,
            old_row,
            cluster_id=cluster.id,
            cluster_size=cluster.size,
            confidence=round(confidence, 2),
            **{} if cluster.size == 1 else {"link_id": None, "link_score": None},
        )
        profiles = encode_profile(profile), encode_profile(cluster.profile)
        old_profiles = sound_spans.find_profiles(db, row.id)
        if profiles != old_profiles:
            sound_spans.set_profiles(db, row.id, *profiles)
        if not old_profiles or profiles[0] != old_profiles[0]:
            changes.unscored_ids.add(row.id)
        if row != old_row:
            changes.unplaced_ids.add(row.id)
        if row != old_row or profiles != old_profiles:
            changed_rows.append(row)
    return changed_rows


def _should_defer(db: sqlite3.Connection, span: Span, deleted_ids: set[int]) -> bool:
    """Return whether many spans follow `span`, and none would lose the first of its cluster."""
    limit = _MAX_IMMEDIATE_SPANS + 1
    if sound_spans.count_spans_after(db, span.timeline, span.end, limit) < limit:
        return False
    ids = deleted_ids | {row.id for row in sound_spans.list_spans_starting_in(db, span)}
    return not sound_spans.has_later_members(db, ids, span.end)


def _iter_sound_spans(
    db: sqlite3.Connection, rows: list[SpanRow], previous_end: float
) -> Iterator[SoundSpan]:
    for row in rows:
        samples = SpanSamples.decode(sound_spans.get_samples(db, row.id))
        yield SoundSpan(row.id, samples, row.start - previous_end < TIME_EPSILON)
        previous_end = row.end


def _load_history(db: sqlite3.Connection, earlier: list[SpanRow], row: SpanRow) -> ClusterHistory:
    """Return the state of the clustering after the `earlier` spans, which precede `row`."""
    if not earlier:
        return ClusterHistory()
    states = sound_spans.list_cluster_states(db, row.timeline, row.start, clustering.MEMORY_SPANS)
    cluster_profiles = decode_profiles(profile for _, _, profile, _ in states)
    blobs = [sound_spans.get_samples_and_profile(db, row.id) for row in earlier]
    spectra = [SpanSamples.decode(samples).spectrum for samples, _ in blobs]
    return ClusterHistory(
        [
            (Cluster(id, size, profile), age)
            for (id, size, _, age), profile in zip(states, cluster_profiles, strict=True)
        ],
        list(zip(decode_profiles(profile for _, profile in blobs), spectra, strict=True)),
    )
