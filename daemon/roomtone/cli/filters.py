"""The options that filter a query by time, place or source."""

import functools
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import Any

import click

from roomtone.cli.completion import complete_place, complete_source
from roomtone.cli.options import (
    parse_day_span_argument,
    parse_end_time_argument,
    parse_time_argument,
)
from roomtone.storage.places import resolve_place_id
from roomtone.storage.sources import has_source, list_sources
from roomtone.storage.timelines import QueryFilter
from roomtone_device.errors import RoomtoneError

source_option = click.option("--source", shell_complete=complete_source, help="Only this source.")
sources_option = click.option(
    "--source",
    "sources",
    metavar="SOURCE",
    shell_complete=complete_source,
    multiple=True,
    help="Only this source. Repeatable.",
)
_place_option = click.option(
    "--place",
    "places",
    metavar="PLACE",
    shell_complete=complete_place,
    multiple=True,
    help="Only this place, by name or number. Repeatable.",
)
_TIME_OPTIONS = (
    click.option(
        "--day",
        type=parse_day_span_argument,
        metavar="DAY",
        help="Only this day or period, such as tuesday, 2026-03-02 or 'last week'.",
    ),
    click.option(
        "--since",
        type=parse_time_argument,
        metavar="WHEN",
        help="Only from this time, such as 2h, yesterday or an ISO 8601 time.",
    ),
    click.option(
        "--until", type=parse_end_time_argument, metavar="WHEN", help="Only up to this time."
    ),
)


@dataclass(frozen=True)
class FilterOptions:
    start: float = -inf
    end: float = inf
    source: str | tuple[str, ...] | None = None
    places: tuple[str, ...] = ()

    def resolve(self, db: sqlite3.Connection) -> QueryFilter:
        """Convert to a QueryFilter, raising RoomtoneError if a place or source is not in `db`."""
        query_filter = QueryFilter(
            self.start, self.end, self.source, resolve_place_ids(db, self.places)
        )
        for source in query_filter.sources:
            _check_source(db, source)
        return query_filter


def resolve_place_ids(db: sqlite3.Connection, places: tuple[str, ...]) -> tuple[int, ...]:
    return tuple(resolve_place_id(db, place) for place in places)


def _check_source(db: sqlite3.Connection, source: str) -> None:
    dated_sources = list_sources(db)
    if source not in dated_sources and not has_source(db, source):
        source_names = ", ".join(dated_sources) or "none"
        raise RoomtoneError(f"There is no source {source!r}. Sources: {source_names}.")


def add_filter_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the filter options to `command`, passed as one FilterOptions argument, `filters`."""
    return _add_options(command, *_TIME_OPTIONS, _place_option, sources_option)


def add_time_and_source_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options of `add_filter_options` to `command`, except for --place."""
    return _add_options(command, *_TIME_OPTIONS, sources_option)


def _add_options(command: Callable[..., None], *options: Callable[..., Any]) -> Callable[..., None]:
    @functools.wraps(command)
    def invoke_with_filters(
        day: tuple[float, float] | None,
        since: float | None,
        until: float | None,
        sources: tuple[str, ...],
        places: tuple[str, ...] = (),
        **other_arguments: Any,
    ) -> None:
        start, end = day or (-inf, inf)
        start = start if since is None else max(start, since)
        end = end if until is None else min(end, until)
        unique_sources = tuple(dict.fromkeys(sources)) or None
        command(filters=FilterOptions(start, end, unique_sources, places), **other_arguments)

    for option in reversed(options):
        invoke_with_filters = option(invoke_with_filters)
    return invoke_with_filters
