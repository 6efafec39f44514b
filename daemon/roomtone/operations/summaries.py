"""Summaries that the CLI and the web UI share: trip lengths, and one week against the last."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta, tzinfo
lazy from statistics import median

from roomtone.common.times import format_duration, get_day_span, to_local_datetime
from roomtone.storage.places import list_places
from roomtone.storage.records import JsonObject
from roomtone.storage.timelines import QueryFilter
from roomtone.storage.visits import Trip

_WEEK = timedelta(7)


@dataclass(frozen=True, slots=True)
class WeekComparison:
    place_id: int
    place: str
    seconds: float
    previous_seconds: float
    """In the week before, up to the same weekday and time if the week is not over."""
    previous_total_seconds: float

    def to_dict(self, timezone: tzinfo | None) -> JsonObject:
        return {
            "place": self.place,
            "place_id": self.place_id,
            "hours": round(self.seconds / 3600, 2),
            "previous_hours": round(self.previous_seconds / 3600, 2),
            "change_hours": round((self.seconds - self.previous_seconds) / 3600, 2),
            "previous_total_hours": round(self.previous_total_seconds / 3600, 2),
        }


def get_monday(day: date) -> date:
    return day - timedelta(day.weekday())


def compare_weeks(
    db: sqlite3.Connection, day: date, now: float, timezone: tzinfo | None, selection: QueryFilter
) -> list[WeekComparison]:
    """Compare the week of `day` with the one before, for the places and sources of `selection`."""
    previous_start, start, end = (
        get_day_span(get_monday(day) + index * _WEEK, timezone)[0] for index in (-1, 0, 1)
    )
    local_now = to_local_datetime(now, timezone).replace(tzinfo=timezone)
    cutoff = min((local_now - _WEEK).timestamp(), start) if now >= start else start
    periods = [
        {place.id: place for place in list_places(db, replace(selection, start=first, end=last))}
        for first, last in ((start, end), (previous_start, cutoff), (previous_start, start))
    ]
    comparisons = [
        WeekComparison(id, place.label, *(p[id].seconds if id in p else 0 for p in periods))
        for id, place in (periods[0] | periods[2]).items()
    ]
    return sorted(comparisons, key=lambda row: (-row.seconds, -row.previous_total_seconds))


def summarize_trips(trips: Sequence[Trip]) -> str:
    """Return a sentence about the lengths of the `trips` whose two ends were recorded."""
    lengths = [trip.end - trip.start for trip in trips if trip.is_exact]
    if not lengths:
        return "No trip was recorded at both ends."
    if len(lengths) == 1:
        return f"1 trip: {format_duration(lengths[0])}."
    return (
        f"{len(lengths)} trips: median {format_duration(median(lengths))}, "
        f"shortest {format_duration(min(lengths))}, longest {format_duration(max(lengths))}."
    )
