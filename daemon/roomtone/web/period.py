"""The data of a day or a week, for one source or for all."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import groupby
from math import inf

from roomtone.common.context import AppContext
from roomtone.storage.gaps import list_gaps
from roomtone.storage.places import list_places
from roomtone.storage.queries import list_episodes
from roomtone.storage.records import Episode, Gap, Place
from roomtone.storage.sources import get_present_name
from roomtone.storage.timelines import QueryFilter
from roomtone_device.capture import muting


@dataclass(frozen=True)
class OngoingGap(Gap):
    """The gap of a pause or of quiet hours that has not ended. Its `end` is the current time."""


@dataclass(frozen=True)
class Period:
    start: float
    end: float
    episodes: list[Episode]
    gaps: list[Gap]
    places: list[Place]
    """By descending duration. Time that several sources recorded is counted once."""
    recorded_seconds: float

    @property
    def sources(self) -> list[str]:
        return sorted({episode.source for episode in self.episodes})


def load_period(
    db: sqlite3.Connection, context: AppContext, query_filter: QueryFilter, now: float
) -> Period:
    episodes, gaps = list_episodes(db, query_filter), list_gaps(db, query_filter)
    gap = _find_ongoing_gap(db, context, now)
    is_in_range = gap and gap.start < query_filter.end and gap.end > query_filter.start
    if gap and is_in_range and query_filter.source in (None, gap.source):
        gaps.append(gap)
    episodes_by_place = groupby(
        sorted(episodes, key=lambda episode: episode.place_id or 0),
        key=lambda episode: episode.place_id,
    )
    seconds_by_place = {
        place_id: _measure_union(visits, query_filter) for place_id, visits in episodes_by_place
    }
    places = [
        replace(place, seconds=seconds_by_place[place.id])
        for place in list_places(db, query_filter)
    ]
    places.sort(key=lambda place: -place.seconds)
    recorded_seconds = _measure_union(episodes, query_filter)
    return Period(query_filter.start, query_filter.end, episodes, gaps, places, recorded_seconds)


def get_mute_reason(context: AppContext) -> str | None:
    paths = context.data_directory.capture_paths
    return muting.get_mute_reason(paths, context.config.microphone, context.timezone)


def _find_ongoing_gap(db: sqlite3.Connection, context: AppContext, now: float) -> Gap | None:
    source = get_present_name(db, context.config.microphone.source)
    cause = get_mute_reason(context)
    latest_episodes = list_episodes(db, QueryFilter(end=now, source=source), limit=1)
    if not cause or not latest_episodes:
        return None
    return OngoingGap(source, min(latest_episodes[0].end, now), now, cause)


def _measure_union(episodes: Iterable[Episode], query_filter: QueryFilter) -> float:
    """Return the seconds of the filter's range that `episodes`, sorted by start, cover."""
    total_seconds, covered_until = 0.0, -inf
    for episode in episodes:
        start = max(episode.start, query_filter.start, covered_until)
        end = min(episode.end, query_filter.end)
        total_seconds += max(end - start, 0)
        covered_until = max(covered_until, end)
    return total_seconds
