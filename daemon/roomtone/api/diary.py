"""Read-only, typed queries of a diary."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, tzinfo
from math import inf
from pathlib import Path
from typing import TypedDict, Unpack

from roomtone.api.records import DiaryBoundary, DiaryEpisode, DiaryGap, DiaryPlace
from roomtone.common.context import load_context
from roomtone.common.time_parsing import parse_period
from roomtone.common.times import to_local_datetime
from roomtone.pipeline.reader import open_reader
from roomtone.storage import gaps, places, queries
from roomtone.storage.connection import begin_snapshot, has_database
from roomtone.storage.frames import iter_frames_starting_in
from roomtone.storage.sources import has_source
from roomtone.storage.timelines import QueryFilter, Span
from roomtone_device.errors import RoomtoneError
lazy from roomtone.api.frame_columns import Columns, build_frame_columns


class Filters(TypedDict, total=False):
    """A time is a datetime, a date, or text that `--since` accepts."""

    since: date | str | None
    until: date | str | None
    place: str | None
    source: str | None


@contextmanager
def open_diary(
    data: str | os.PathLike[str] | None = None, *, config: str | os.PathLike[str] | None = None
) -> Iterator[Diary]:
    """Open the diary in the directory `data`. It and `config` default as for the commands."""
    data, config = data or os.getenv("ROOMTONE_DATA"), config or os.getenv("ROOMTONE_CONFIG")
    context = load_context(Path(config) if config else None, Path(data) if data else None)
    if not has_database(context.data_directory):
        raise RoomtoneError(
            f"{context.data_directory.root} has no diary. Give the directory that contains "
            "diary.db, or create one with `roomtone ingest`."
        )
    with open_reader(context.data_directory) as db:
        yield Diary(db, context.timezone)


class Diary:
    def __init__(self, db: sqlite3.Connection, timezone: tzinfo | None) -> None:
        self._db, self._timezone = db, timezone

    def list_episodes(self, **filters: Unpack[Filters]) -> list[DiaryEpisode]:
        """Return the whole episodes that overlap the time range, oldest first."""
        return [
            DiaryEpisode(
                id=episode.id,
                start=self._to_datetime(episode.start, episode.dated),
                end=self._to_datetime(episode.end, episode.dated),
                seconds=episode.end - episode.start,
                place=episode.place,
                place_id=episode.place_id,
                confidence=episode.confidence,
                source=episode.source,
                file=episode.file,
                offset=episode.offset,
                date_doubt=episode.date_doubt or None,
            )
            for episode in queries.list_episodes(self._db, self._resolve_filters(**filters))
        ]

    def list_boundaries(self, **filters: Unpack[Filters]) -> list[DiaryBoundary]:
        """Return the boundaries that are not withdrawn, oldest first."""
        return [
            DiaryBoundary(
                id=boundary.id,
                time=self._to_datetime(boundary.start, boundary.dated),
                state=boundary.state,
                score=boundary.score,
                left=boundary.previous_place,
                entered=boundary.next_place,
                source=boundary.source,
                file=boundary.file,
                offset=boundary.offset,
                date_doubt=boundary.date_doubt or None,
            )
            for boundary in queries.list_boundaries(self._db, self._resolve_filters(**filters))
        ]

    def list_places(self, **filters: Unpack[Filters]) -> list[DiaryPlace]:
        """Return the places by descending time spent within the time range."""
        return [
            DiaryPlace(
                place_id=place.id,
                place=place.label,
                named=place.name is not None,
                visits=place.visits,
                seconds=place.seconds,
                last_seen=self._to_datetime(place.last_seen),
                date_doubt=place.date_doubt or None,
            )
            for place in places.list_places(self._db, self._resolve_filters(**filters))
        ]

    def list_gaps(
        self,
        *,
        since: date | str | None = None,
        until: date | str | None = None,
        source: str | None = None,
    ) -> list[DiaryGap]:
        query_filter = self._resolve_filters(since=since, until=until, source=source)
        return [
            DiaryGap(
                start=to_local_datetime(gap.start, self._timezone),
                end=to_local_datetime(gap.end, self._timezone),
                seconds=gap.end - gap.start,
                source=gap.source,
                cause=gap.cause,
                date_doubt=gap.date_doubt or None,
            )
            for gap in gaps.list_gaps(self._db, query_filter)
        ]

    def read_frames(self, **filters: Unpack[Filters]) -> Columns:
        """Return the frames that start in the time range as columns, with their episodes."""
        query_filter = self._resolve_filters(**filters)
        begin_snapshot(self._db)
        try:
            pairs = [
                (episode, frame)
                for episode in queries.list_episodes(self._db, query_filter)
                for frame in iter_frames_starting_in(
                    self._db,
                    Span(
                        episode.timeline,
                        max(episode.start, query_filter.start),
                        min(episode.end, query_filter.end),
                    ),
                )
            ]
        finally:
            self._db.rollback()
        return {
            "time": [self._to_datetime(frame.start, episode.dated) for episode, frame in pairs],
            "source": [episode.source for episode, _ in pairs],
            "episode_id": [episode.id for episode, _ in pairs],
            "place": [episode.place for episode, _ in pairs],
            "offset": [float(frame.offset) for _, frame in pairs],
            **build_frame_columns([frame.unpack() for _, frame in pairs]),
        }

    def _resolve_filters(
        self,
        *,
        since: date | str | None = None,
        until: date | str | None = None,
        place: str | None = None,
        source: str | None = None,
    ) -> QueryFilter:
        if source is not None and not has_source(self._db, source):
            raise RoomtoneError(f"There is no source {source!r}. `roomtone files` lists them.")
        return QueryFilter(
            -inf if since is None else self._to_period(since)[0],
            inf if until is None else self._to_period(until)[1],
            source,
            () if place is None else (places.resolve_place_id(self._db, str(place)),),
        )

    def _to_period(self, value: date | str) -> tuple[float, float]:
        """Return the start and end timestamps of `value`, which are equal for an instant."""
        if isinstance(value, datetime):
            timestamp = value.replace(tzinfo=value.tzinfo or self._timezone)
            # pandas overrides `timestamp` to read a naive value as UTC.
            return (datetime.timestamp(timestamp),) * 2
        period = parse_period(str(value), time.time(), self._timezone)
        return period.start, period.until

    def _to_datetime(self, timestamp: float | None, is_dated: bool = True) -> datetime | None:
        if timestamp is None or not is_dated:
            return None
        return to_local_datetime(timestamp, self._timezone)
