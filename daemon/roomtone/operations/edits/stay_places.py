"""Decides which place each imported stay belongs to."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from roomtone.common.positions import PositionIndex
from roomtone.storage import stays
from roomtone.storage.places import get_place_names, insert_place, make_search_key
from roomtone.storage.segments import SegmentRow, list_segments_overlapping
from roomtone.storage.sources import list_sources
from roomtone.storage.stays import Stay
from roomtone.storage.timelines import SOURCE_TIMELINE_PREFIX, Span, get_source_timeline

# This part of a stay, at each end, may belong to the place before or after.
_EDGE_FRACTION = 0.1


@dataclass(eq=False)
class _Site:
    """New stays with one position or one location text."""

    place_id: int | None = None
    stays: list[Stay] = field(default_factory=list)


def insert_stays(
    db: sqlite3.Connection, new_stays: Sequence[Stay], known_stays: Sequence[Stay]
) -> list[int]:
    """Store `new_stays`, each with a place. Return the ids of all stays that were written."""
    names, stay_ids = get_place_names(db), []
    timelines = list(map(get_source_timeline, list_sources(db)))
    located_ids = {stay.place_id for stay in known_stays if stay.position}
    ids_by_name = {make_search_key(name): place_id for place_id, name in names.items()}
    for site in _group_stays(new_stays, known_stays):
        overlaps = list(_iter_overlaps(db, timelines, site.stays))
        has_position = any(stay.position for stay in site.stays)
        place_id = site.place_id
        if place_id not in names and (stated_id := _find_stated_place(overlaps, names)):
            stay_ids += stays.move_stays(db, place_id, stated_id) if place_id else []
            place_id = stated_id
        place_id = (
            place_id
            or ids_by_name.get(make_search_key(site.stays[0].suggested_name or ""))
            or _find_concurrent_place(db, site.stays)
            or _find_recognised_place(
                overlaps, names.keys() - (located_ids if has_position else ())
            )
            or insert_place(db)
        )
        if has_position:
            located_ids.add(place_id)
        stay_ids += [stays.insert_stay(db, replace(s, place_id=place_id)) for s in site.stays]
    return stay_ids


def join_stays_to_place(db: sqlite3.Connection, span: Span, place_id: int) -> list[Span]:
    """Give the named `place_id` each unnamed position whose stay `span` mostly covers.

    Return the spans to derive again.
    """
    names, stay_ids = get_place_names(db), []
    if place_id not in names or not span.timeline.startswith(SOURCE_TIMELINE_PREFIX):
        return []
    for stay in stays.list_stays(db, span.start, span.end):
        is_covered = _measure_overlap(stay, span) > (stay.end - stay.start) / 2
        if stay.kind == "track" and stay.place_id not in names and is_covered:
            stay_ids += stays.move_stays(db, stay.place_id, place_id)
    return stays.list_affected_spans(db, stay_ids)


def _group_stays(new_stays: Sequence[Stay], known_stays: Sequence[Stay]) -> list[_Site]:
    """Return the sites of `new_stays`, longest first, with their places if they are known."""
    by_position, by_location = PositionIndex[_Site](), dict[str, _Site]()
    known_sites: dict[int, _Site] = {}
    sites: dict[_Site, None] = {}
    for stay in (*known_stays, *sorted(new_stays, key=lambda stay: stay.start - stay.end)):
        nearest = by_position.find_nearest(stay.position) if stay.position else None
        if stay.id:
            site = known_sites.setdefault(stay.place_id, _Site(stay.place_id))
        else:
            site = nearest or by_location.get(stay.location) or _Site()
            site.stays.append(stay)
            sites[site] = None
        if stay.position and nearest is not site:
            by_position.add_value(stay.position, site)
        if stay.location:
            by_location[stay.location] = site
    return sorted(sites, key=lambda site: sum(stay.start - stay.end for stay in site.stays))


def _iter_overlaps(
    db: sqlite3.Connection, timelines: Sequence[str], site_stays: Sequence[Stay]
) -> Iterator[tuple[SegmentRow, float]]:
    """Yield each segment in the interior of a stay, and the seconds that they share."""
    for stay in site_stays:
        margin = _EDGE_FRACTION * (stay.end - stay.start)
        for timeline in timelines:
            span = Span(timeline, stay.start + margin, stay.end - margin)
            yield from ((r, _measure_overlap(r, span)) for r in list_segments_overlapping(db, span))


def _find_stated_place(
    overlaps: Sequence[tuple[SegmentRow, float]], names: dict[int, str]
) -> int | None:
    seconds: defaultdict[int, float] = defaultdict(float)
    for row, overlap in overlaps:
        if row.is_user_stated and row.statement == "place" and row.place_id in names:
            seconds[row.place_id] += overlap
    return max(seconds, key=seconds.__getitem__, default=None)


def _find_recognised_place(
    overlaps: Sequence[tuple[SegmentRow, float]], candidate_ids: set[int]
) -> int | None:
    """Return the candidate that the model gives most of the time, weighted by its confidence."""
    seconds: defaultdict[int | None, float] = defaultdict(float)
    for row, overlap in overlaps:
        seconds[row.place_id] += 0 if row.statement else overlap * (row.confidence or 0)
    half = sum(overlap for _, overlap in overlaps) / 2
    return next((id for id in seconds if id in candidate_ids and seconds[id] > half), None)


def _find_concurrent_place(db: sqlite3.Connection, site_stays: Sequence[Stay]) -> int | None:
    """Pair a track's position with an event's location, if their stays mostly coincide."""
    seconds: defaultdict[int, float] = defaultdict(float)
    for stay in site_stays:
        for other in stays.list_stays(db, stay.start, stay.end):
            event, overlap = stay if stay.kind == "event" else other, _measure_overlap(stay, other)
            is_pair = other.kind != stay.kind and not event.position
            # A long stay may be a day at home, on which the user did not attend the event.
            if is_pair and overlap > max(s.end - s.start for s in (stay, other)) / 2:
                seconds[other.place_id] += overlap
    return max(seconds, key=seconds.__getitem__, default=None)


def _measure_overlap(first: Stay | SegmentRow, second: Stay | Span) -> float:
    return min(first.end, second.end) - max(first.start, second.start)
