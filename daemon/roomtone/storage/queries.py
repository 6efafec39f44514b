"""Queries for boundaries and episodes. Each uses an index, so its cost is independent of age."""

import sqlite3
from collections import deque
from collections.abc import Iterator, Sequence
from heapq import merge
from itertools import chain, starmap
from typing import Any

from roomtone.storage.connection import query_scalar
from roomtone.storage.records import Boundary, Episode
from roomtone.storage.timelines import SOURCE_TIMELINE_PREFIX, QueryFilter, Span
from roomtone_device.errors import RoomtoneError
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY


def build_candidates_query(segment_condition: str, own_place_id: str) -> str:
    """Return SQL for the names of the first matching segment's candidates, one on each line."""
    return f"""(SELECT group_concat(name, char(10)) FROM json_each(
        (SELECT candidates FROM segments WHERE {segment_condition} LIMIT 1))
        CROSS JOIN places ON places.id = value WHERE value IS NOT {own_place_id})"""


def build_confidence_query(episode: str) -> str:
    """Return SQL for the confidence of the row `episode`. It is 1 only if all of it is stated."""
    return f"""(SELECT min(round(sum(confidence * (end - start)) / sum(end - start), 2),
            iif(min(confidence) < 1, 0.99, 1.0))
        FROM segments s WHERE s.timeline = {episode}.timeline
        AND s.start >= {episode}.start AND s.start < {episode}.end)"""


_IS_PART_OF_EPISODE = "timeline = x.timeline AND start >= x.start AND start < x.end"
COMMON_COLUMNS = """x.id, r.source, x.timeline, x.dated, x.start,
    (SELECT path FROM uploads WHERE recording_id = r.id ORDER BY state = 'duplicate' LIMIT 1),
    x.start - r.start, x.revision, r.date_doubt"""
_SELECT_BOUNDARIES = f"""SELECT {COMMON_COLUMNS}, x.state, x.score,
        (SELECT label FROM places WHERE id = previous.place_id), previous.end - previous.start,
        (SELECT label FROM places WHERE id = next.place_id),
        {build_confidence_query("previous")}, {build_confidence_query("next")}
    FROM boundaries x CROSS JOIN recordings r ON r.id = x.recording_id
    LEFT JOIN episodes previous ON previous.end = x.start AND previous.id = (SELECT id
        FROM episodes WHERE timeline = x.timeline AND start < x.start ORDER BY start DESC LIMIT 1)
    LEFT JOIN episodes next ON next.id =
        (SELECT id FROM episodes WHERE timeline = x.timeline AND start = x.start)
"""
_SELECT_EPISODES = f"""SELECT {COMMON_COLUMNS}, x.end,
        (SELECT label FROM places WHERE id = x.place_id), x.place_id,
        {build_confidence_query("x")},
        {build_candidates_query(f"{_IS_PART_OF_EPISODE} ORDER BY end - start DESC", "x.place_id")},
        x.speech_seconds
    FROM episodes x CROSS JOIN recordings r ON r.id = x.recording_id"""
EPISODE_OVERLAPS_RANGE = """x.start >= :start - (SELECT max(end - start) FROM episodes)
    AND x.start < :end AND x.end > :start"""
# The current minute has no frame yet, so an episode that ended this recently is still current.
_FRAME_LATENCY_SECONDS = 90
_MAX_FEW_VISITS = 1000
_DATED_ORDER = "x.start", "x.id"
_UNDATED_ORDER = "r.id", "x.start"


def list_boundaries(
    db: sqlite3.Connection,
    query_filter: QueryFilter,
    *,
    limit: int | None = None,
    include_withdrawn: bool = False,
) -> list[Boundary]:
    return list(iter_boundaries(db, query_filter, limit=limit, include_withdrawn=include_withdrawn))


def iter_boundaries(
    db: sqlite3.Connection,
    query_filter: QueryFilter,
    *,
    limit: int | None = None,
    include_withdrawn: bool = False,
) -> Iterator[Boundary]:
    """Yield the latest `limit` boundaries, oldest first. Undated ones sort by ingestion time."""
    select = f"""{_SELECT_BOUNDARIES} WHERE ({include_withdrawn:d} OR x.state != 'withdrawn')
                 AND {_build_adjacent_place_condition(query_filter)}"""
    undated_sql = f"""{select} AND {_build_undated_condition(query_filter)}
                      AND r.updated BETWEEN :start AND :end"""
    dated_sql = f"""{select} AND {build_dated_condition(query_filter)}
                    AND x.start >= :start AND x.start < :end"""
    undated = _select_latest(db, undated_sql, ("r.updated", *_UNDATED_ORDER), query_filter, limit)
    dated = _select_latest(db, dated_sql, _DATED_ORDER, query_filter, limit)

    def get_sort_time(boundary: Boundary) -> float:
        sql = "SELECT updated FROM recordings WHERE timeline = ?"
        return boundary.start if boundary.dated else query_scalar(db, sql, boundary.timeline)

    boundaries = merge(starmap(Boundary, undated), starmap(Boundary, dated), key=get_sort_time)
    return iter(boundaries if limit is None else deque(boundaries, limit))


def list_boundaries_in_span(db: sqlite3.Connection, span: Span) -> list[Boundary]:
    rows = db.execute(
        f"""{_SELECT_BOUNDARIES} WHERE x.timeline = ? AND x.start >= ? AND x.start < ?
            AND x.state != 'withdrawn' ORDER BY x.start""",
        span,
    )
    return [Boundary(*row) for row in rows]


def matches_filter(db: sqlite3.Connection, boundary: Boundary, query_filter: QueryFilter) -> bool:
    sql = f"""{_SELECT_BOUNDARIES} WHERE x.id = :id
              AND {_build_adjacent_place_condition(query_filter)}
              AND {_build_source_condition(query_filter, "r.source")}
              AND iif(x.dated, x.start, r.updated) BETWEEN :start AND :end"""
    return bool(db.execute(sql, query_filter.to_parameters() | {"id": boundary.id}).fetchone())


def get_boundary(db: sqlite3.Connection, boundary_id: int) -> Boundary:
    row = db.execute(f"{_SELECT_BOUNDARIES} WHERE x.id = ?", (boundary_id,)).fetchone()
    if row is None:
        raise RoomtoneError(f"There is no boundary {boundary_id}. `roomtone recent` lists them.")
    return Boundary(*row)


def count_boundaries(db: sqlite3.Connection) -> int:
    return int(query_scalar(db, "SELECT count(*) FROM boundaries WHERE state != 'withdrawn'"))


def list_episodes(
    db: sqlite3.Connection, query_filter: QueryFilter, *, limit: int | None = None
) -> list[Episode]:
    return list(iter_episodes(db, query_filter, limit=limit))


def iter_episodes(
    db: sqlite3.Connection, query_filter: QueryFilter, *, limit: int | None = None
) -> Iterator[Episode]:
    """Yield the latest `limit` episodes that match, undated ones first, then oldest first."""
    select = f"{_SELECT_EPISODES} WHERE {build_place_condition(query_filter)}"
    rows = iter_latest_rows(db, select, EPISODE_OVERLAPS_RANGE, query_filter, limit)
    return starmap(Episode, rows)


def iter_latest_rows(
    db: sqlite3.Connection,
    select: str,
    range_condition: str,
    query_filter: QueryFilter,
    limit: int | None,
) -> Iterator[Any]:
    """Yield the latest `limit` rows of `select`, undated ones first, then oldest first.

    `select` ends in a WHERE clause on the spans `x` and their recordings `r`.
    """
    sql = f"{select} AND {build_dated_condition(query_filter)} AND {range_condition}"
    rows = _select_latest(db, sql, _DATED_ORDER, query_filter, limit)
    if query_filter.is_unbounded:
        sql = f"{select} AND {_build_undated_condition(query_filter)}"
        rows = chain(_select_latest(db, sql, _UNDATED_ORDER, query_filter, limit), rows)
    return iter(rows if limit is None else deque(rows, limit))


def has_few_visits(db: sqlite3.Connection, query_filter: QueryFilter) -> bool:
    """Return whether the filter has places, and a search is faster from their episodes."""
    sql = f"SELECT total(visits) FROM places WHERE {build_place_condition(query_filter, 'id')}"
    return bool(query_filter.place_ids) and query_scalar(db, sql) <= _MAX_FEW_VISITS


def list_episodes_in_span(db: sqlite3.Connection, span: Span) -> list[Episode]:
    rows = db.execute(
        f"""{_SELECT_EPISODES} WHERE x.timeline = :timeline AND {EPISODE_OVERLAPS_RANGE}
            ORDER BY x.start""",
        span._asdict(),
    )
    return [Episode(*row) for row in rows]


def list_episodes_at(
    db: sqlite3.Connection, timestamp: float, source: str | None = None
) -> list[Episode]:
    """Return the episode at `timestamp` of each source that was recording."""
    query_filter = QueryFilter(timestamp - _FRAME_LATENCY_SECONDS, timestamp + 0.5, source)
    return list({episode.source: episode for episode in list_episodes(db, query_filter)}.values())


def get_episode(db: sqlite3.Connection, episode_id: int) -> Episode:
    row = db.execute(f"{_SELECT_EPISODES} WHERE x.id = ?", (episode_id,)).fetchone()
    if row is None:
        raise RoomtoneError(f"There is no episode {episode_id}. `roomtone episodes` lists them.")
    return Episode(*row)


def has_undated_episodes(db: sqlite3.Connection) -> bool:
    return bool(query_scalar(db, "SELECT 1 FROM episodes WHERE dated = 0"))


def find_recorded_time_before(
    db: sqlite3.Connection, timestamp: float, source: str | None = None
) -> float | None:
    """Return a time within the last second before `timestamp` that `source`, or any, recorded."""
    episodes = list_episodes(db, QueryFilter(timestamp - SECONDS_PER_DAY, timestamp, source))
    episodes = episodes or list_episodes(db, QueryFilter(end=timestamp, source=source), limit=1)
    return min(max(episode.end for episode in episodes), timestamp) - 0.5 if episodes else None


def find_recorded_time_after(
    db: sqlite3.Connection, timestamp: float, source: str | None = None
) -> float | None:
    """Return the first time at or after `timestamp` that `source`, or any, recorded."""
    query_filter = QueryFilter(timestamp, timestamp + 1, source)
    if list_episodes(db, query_filter):
        return timestamp
    sql = f"""SELECT min(start) FROM episodes x
              WHERE {build_dated_condition(query_filter)} AND start >= :start"""
    start: float | None = db.execute(sql, query_filter.to_parameters()).fetchone()[0]
    return start


def get_changes_since(db: sqlite3.Connection, revision: int) -> list[Boundary | Episode]:
    """Return the boundaries and episodes that changed after `revision`, in time order."""
    condition = "WHERE x.revision > ?"
    changes: list[Boundary | Episode] = [
        *(Boundary(*row) for row in db.execute(f"{_SELECT_BOUNDARIES} {condition}", (revision,))),
        *(Episode(*row) for row in db.execute(f"{_SELECT_EPISODES} {condition}", (revision,))),
    ]
    return sorted(changes, key=lambda record: (record.start, isinstance(record, Episode)))


def build_dated_condition(query_filter: QueryFilter) -> str:
    if not query_filter.sources:
        return "x.dated = 1"
    return _build_source_condition(query_filter, "x.timeline", f"'{SOURCE_TIMELINE_PREFIX}' || ")


def build_place_condition(query_filter: QueryFilter, column: str = "x.place_id") -> str:
    return _build_id_condition(column, query_filter.place_ids)


def _select_latest(
    db: sqlite3.Connection,
    sql: str,
    order_columns: Sequence[str],
    query_filter: QueryFilter,
    limit: int | None,
) -> Iterator[Any]:
    """Yield the last `limit` rows of `sql` in ascending order. With None, stream all rows."""
    parameters = query_filter.to_parameters() | {"limit": limit}
    if limit is None:
        return db.execute(f"{sql} ORDER BY {', '.join(order_columns)}", parameters)
    order = ", ".join(f"{column} DESC" for column in order_columns)
    return iter(db.execute(f"{sql} ORDER BY {order} LIMIT :limit", parameters).fetchall()[::-1])


def _build_id_condition(column: str, ids: tuple[int, ...]) -> str:
    return f"{column} IN ({', '.join(f'{id:d}' for id in ids)})" if ids else "1"


def _build_source_condition(query_filter: QueryFilter, column: str, prefix_sql: str = "") -> str:
    values = [f"{prefix_sql}:source_{index}" for index in range(len(query_filter.sources))]
    return f"{column} IN ({', '.join(values)})" if values else "1"


def _build_undated_condition(query_filter: QueryFilter) -> str:
    source_condition = _build_source_condition(query_filter, "r.source")
    return f"x.dated = 0 AND NOT r.is_removed AND {source_condition}"


def _build_adjacent_place_condition(query_filter: QueryFilter) -> str:
    """Match a boundary by the places that were left and entered at it."""
    left, entered = "previous.place_id", "next.place_id"
    either = " OR ".join(build_place_condition(query_filter, column) for column in (left, entered))
    if not (query_filter.left_place_ids or query_filter.entered_place_ids):
        return f"({either})"
    return f"""({either}) AND {left} IS NOT {entered}
        AND {_build_id_condition(left, query_filter.left_place_ids)}
        AND {_build_id_condition(entered, query_filter.entered_place_ids)}"""
