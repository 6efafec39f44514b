"""The `stays` table: imported evidence of where the user was, in Unix time."""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import tzinfo
from typing import Literal

from roomtone.common.positions import Position
from roomtone.common.times import format_iso
from roomtone.storage.connection import insert_row, query_scalar, update_row
from roomtone.storage.records import JsonObject
from roomtone.storage.sources import list_sources
from roomtone.storage.timelines import Span, get_source_timeline

MIN_STAY_SECONDS = 300
SNAP_SECONDS = 600
"""The edge of a stay moves to a change of sound within this distance."""

_IS_CURRENT = "is_active AND NOT is_removed"
_OVERLAPS = """start BETWEEN ?1 - (SELECT max(end - start) FROM stays) AND ?2
    AND end > ?1 AND start < ?2"""
_SELECT = """SELECT kind, start, end, latitude, longitude, location, series, suggested_name,
    place_id, id FROM stays"""


@dataclass(frozen=True, slots=True)
class Stay:
    kind: Literal["track", "event"]
    start: float
    end: float
    latitude: float | None = None
    longitude: float | None = None
    location: str = ""
    series: str = ""
    suggested_name: str | None = None
    place_id: int = 0
    id: int = 0
    """Like `place_id`, 0 until the stay is stored."""

    @property
    def position(self) -> Position | None:
        if self.latitude is None or self.longitude is None:
            return None
        return Position(self.latitude, self.longitude)

    def to_dict(self, timezone: tzinfo | None) -> JsonObject:
        return {
            "start": format_iso(self.start, timezone),
            "end": format_iso(self.end, timezone),
            "seconds": round(self.end - self.start),
            "kind": self.kind,
            "place_id": self.place_id,
            "latitude": self.latitude,
            "longitude": self.longitude,
            "suggested_name": self.suggested_name,
        }


def build_site_columns(place_id_sql: str) -> str:
    """Return SQL for a place's latitude, longitude and suggested name, from its latest stays."""
    return ", ".join(
        f"""(SELECT {column} FROM stays WHERE place_id = {place_id_sql} AND {_IS_CURRENT}
             AND {indexed_column} IS NOT NULL ORDER BY id DESC LIMIT 1)"""
        for column, indexed_column in (
            ("latitude", "latitude"),
            ("longitude", "latitude"),
            ("suggested_name", "suggested_name"),
        )
    )


def list_stays(db: sqlite3.Connection, start: float, end: float, limit: int = -1) -> list[Stay]:
    """Return the latest `limit` stays that overlap the range, oldest first."""
    sql = f"{_SELECT} WHERE {_OVERLAPS} AND {_IS_CURRENT} ORDER BY start DESC LIMIT ?3"
    return [Stay(*row) for row in db.execute(sql, (start, end, limit))][::-1]


def list_stored_stays(db: sqlite3.Connection, start: float, end: float) -> list[tuple[Stay, bool]]:
    """Return all rows that overlap the range, each with whether it is in effect."""
    current_ids = {stay.id for stay in list_stays(db, start, end)}
    stays = [Stay(*row) for row in db.execute(f"{_SELECT} WHERE {_OVERLAPS}", (start, end))]
    return [(stay, stay.id in current_ids) for stay in stays]


def insert_stay(db: sqlite3.Connection, stay: Stay) -> int:
    return insert_row(db, "stays", **asdict(stay) | {"id": None})


def remove_stay(db: sqlite3.Connection, stay_id: int) -> None:
    update_row(db, "stays", stay_id, is_removed=True)


def delete_stay(db: sqlite3.Connection, stay_id: int) -> None:
    db.execute("DELETE FROM stays WHERE id = ?", (stay_id,))


def set_suggested_name(db: sqlite3.Connection, stay_id: int, name: str) -> None:
    update_row(db, "stays", stay_id, suggested_name=name)


def move_stays(db: sqlite3.Connection, place_id: int, target_id: int) -> list[int]:
    """Point the stays of `place_id` to `target_id`, and return their ids."""
    sql = "UPDATE stays SET place_id = ? WHERE place_id = ? RETURNING id"
    return [stay_id for (stay_id,) in db.execute(sql, (target_id, place_id)).fetchall()]


def list_affected_spans(db: sqlite3.Connection, stay_ids: Iterable[int]) -> list[Span]:
    """Return the spans of all sources whose segments depend on the stays `stay_ids`."""
    sql = "SELECT start, end FROM stays WHERE id IN (SELECT value FROM json_each(?))"
    ranges = db.execute(sql, (json.dumps(list(stay_ids)),)).fetchall()
    return [
        Span(get_source_timeline(source), start - SNAP_SECONDS, end + SNAP_SECONDS)
        for source in (list_sources(db) if ranges else ())
        for start, end in ranges
    ]


def insert_imported_file(db: sqlite3.Connection, sha256: str) -> None:
    db.execute("INSERT OR IGNORE INTO imported_files VALUES (?)", (sha256,))


def has_imported_file(db: sqlite3.Connection, sha256: str) -> bool:
    return bool(query_scalar(db, "SELECT 1 FROM imported_files WHERE sha256 = ?", sha256))
