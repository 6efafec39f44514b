"""Queries about arrivals, departures and trips. Each reads a bounded number of episodes."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import tzinfo
from math import inf
from typing import Literal, NamedTuple

from roomtone.common.times import format_iso
from roomtone.storage.queries import build_confidence_query, build_dated_condition
from roomtone.storage.records import JsonObject
from roomtone.storage.timelines import SOURCE_TIMELINE_PREFIX, QueryFilter
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY

DEFAULT_TRIP_DAYS = 90
DEFAULT_MAX_TRIP_SECONDS = 3 * 3600
_MAX_GAP_SECONDS = 300  # Across a longer gap, the time of a change of place is unknown.
_MAX_SCANNED_EPISODES = 1000
_SELECT = f"""SELECT timeline, start, end, place_id, (SELECT label FROM places WHERE id = place_id),
    (SELECT date_doubt FROM recordings WHERE id = recording_id), {build_confidence_query("x")}
    FROM episodes x"""

type TransitionKind = Literal["arrived", "left"]


class _Visit(NamedTuple):
    timeline: str
    start: float
    end: float
    place_id: int | None
    place: str
    date_doubt: str
    confidence: float | None

    @property
    def source(self) -> str:
        return self.timeline.removeprefix(SOURCE_TIMELINE_PREFIX)


@dataclass(frozen=True, slots=True)
class PlaceTransition:
    """An arrival at a place, or a departure from it."""

    kind: TransitionKind
    time: float
    place: str
    other_place: str | None
    is_exact: bool
    """False if the change itself was not recorded: `time` is then the edge of a gap."""
    source: str
    date_doubt: str
    confidence: float | None
    other_confidence: float | None

    def to_dict(self, timezone: tzinfo | None) -> JsonObject:
        return {
            "event": self.kind,
            "time": format_iso(self.time, timezone),
            "exact": self.is_exact,
            "place": self.place,
            "other_place": self.other_place,
            "source": self.source,
            "date_doubt": self.date_doubt or None,
            "confidence": self.confidence,
            "other_confidence": self.other_confidence,
        }


@dataclass(frozen=True, slots=True)
class Trip:
    start: float
    end: float
    via: tuple[str, ...]
    is_exact: bool
    """False if a gap hides the departure or the arrival, so that the length is an upper bound."""
    source: str
    date_doubt: str

    def to_dict(self, timezone: tzinfo | None) -> JsonObject:
        return {
            "start": format_iso(self.start, timezone),
            "end": format_iso(self.end, timezone),
            "seconds": round(self.end - self.start),
            "exact": self.is_exact,
            "via": list(self.via or ()),
            "source": self.source,
            "date_doubt": self.date_doubt or None,
        }


def list_last_transitions(
    db: sqlite3.Connection, place_id: int, query_filter: QueryFilter
) -> list[PlaceTransition]:
    """Return the last arrival at `place_id` and the last departure from it, in time order."""
    transitions: dict[TransitionKind, PlaceTransition] = {}
    kinds: tuple[TransitionKind, ...] = "arrived", "left"
    for visit in _iter_visits(db, place_id, query_filter, _MAX_SCANNED_EPISODES):
        for kind in kinds:
            transition = (
                None if kind in transitions else _find_transition(db, visit, kind, query_filter)
            )
            if transition and query_filter.start <= transition.time < query_filter.end:
                transitions[kind] = transition
        if len(transitions) == len(kinds) or visit.end < query_filter.start:
            break
    return sorted(transitions.values(), key=lambda transition: transition.time)


def list_trips(
    db: sqlite3.Connection,
    origin_id: int,
    destination_id: int,
    query_filter: QueryFilter,
    max_seconds: float = DEFAULT_MAX_TRIP_SECONDS,
) -> list[Trip]:
    """Return the trips of at most `max_seconds` that end in the filter's range, oldest first.

    Without a start, the range begins `DEFAULT_TRIP_DAYS` before the last visit to the destination.
    """
    trips: list[Trip] = []
    for visit in _iter_visits(db, destination_id, query_filter, -1):
        if query_filter.start == -inf:
            query_filter = replace(
                query_filter, start=visit.start - DEFAULT_TRIP_DAYS * SECONDS_PER_DAY
            )
        if visit.start < query_filter.start:
            break
        trip = _find_trip(db, origin_id, visit, max_seconds)
        # Two sources that were carried together record one trip twice.
        if trip and not (trips and trip.end > trips[-1].start and trip.source != trips[-1].source):
            trips.append(trip)
    return trips[::-1]


def _iter_visits(
    db: sqlite3.Connection, place_id: int, query_filter: QueryFilter, limit: int
) -> Iterator[_Visit]:
    """Yield the dated episodes of `place_id` that start before the filter's end, latest first."""
    sql = f"""{_SELECT} INDEXED BY episodes_place WHERE place_id = :place_id AND dated = 1
              AND {build_dated_condition(query_filter)} AND start < :end
              ORDER BY start DESC LIMIT :limit"""
    parameters = query_filter.to_parameters() | {"place_id": place_id, "limit": limit}
    return map(_Visit._make, db.execute(sql, parameters))


def _find_transition(
    db: sqlite3.Connection, visit: _Visit, kind: TransitionKind, query_filter: QueryFilter
) -> PlaceTransition | None:
    is_arrival = kind == "arrived"
    timestamp = visit.start if is_arrival else visit.end
    order = "start < :time ORDER BY start DESC" if is_arrival else "start >= :time ORDER BY start"
    parameters = query_filter.to_parameters() | {"time": timestamp, "timeline": visit.timeline}

    def find_neighbour(condition: str) -> _Visit | None:
        row = db.execute(f"{_SELECT} WHERE {condition} AND {order} LIMIT 1", parameters).fetchone()
        return _Visit(*row) if row else None

    other = find_neighbour("timeline = :timeline")
    gap_seconds = abs((other.end if is_arrival else other.start) - timestamp) if other else inf
    if gap_seconds > _MAX_GAP_SECONDS:  # Another source may have recorded in the meantime.
        other = find_neighbour(build_dated_condition(query_filter))
    if (other.place_id == visit.place_id) if other else not is_arrival:
        return None
    other_place, is_exact = other.place if other else None, gap_seconds <= _MAX_GAP_SECONDS
    return PlaceTransition(
        kind,
        timestamp,
        visit.place,
        other_place,
        is_exact,
        visit.source,
        visit.date_doubt,
        visit.confidence,
        other.confidence if other else None,
    )


def _find_trip(
    db: sqlite3.Connection, origin_id: int, arrival: _Visit, max_seconds: float
) -> Trip | None:
    sql = f"{_SELECT} WHERE timeline = ? AND start < ? ORDER BY start DESC"
    route = [arrival]
    for visit in map(_Visit._make, db.execute(sql, (arrival.timeline, arrival.start))):
        if arrival.start - visit.end > max_seconds:
            break
        route.insert(0, visit)
        if visit.place_id == origin_id:
            if origin_id == arrival.place_id and len(route) == 2:  # One visit, split by a gap.
                break
            gaps = route[1].start - visit.end, arrival.start - route[-2].end
            via = tuple(dict.fromkeys(stop.place for stop in route[1:-1] if stop.place))
            is_exact = max(gaps) <= _MAX_GAP_SECONDS
            return Trip(visit.end, arrival.start, via, is_exact, visit.source, visit.date_doubt)
        if visit.place_id == arrival.place_id:
            break
    return None
