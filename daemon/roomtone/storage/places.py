"""The `places` and `place_anchors` tables."""

import re
import sqlite3
import unicodedata
lazy from difflib import get_close_matches

from roomtone.storage.connection import insert_row, query_scalar, update_row
from roomtone.storage.queries import (
    EPISODE_OVERLAPS_RANGE,
    build_candidates_query,
    build_dated_condition,
    build_place_condition,
)
from roomtone.storage.recordings import get_recording_id_at
from roomtone.storage.records import Place
from roomtone.storage.speech import build_speech_seconds_query
from roomtone.storage.stays import build_site_columns
from roomtone.storage.timelines import QueryFilter, Span
from roomtone_device.errors import RoomtoneError

_SELECT_DATE_DOUBT = "(SELECT date_doubt FROM recordings WHERE id = latest.recording_id)"
_SELECT_CANDIDATES = "iif(p.name IS NULL, {}, NULL)".format(
    build_candidates_query("place_id = p.id AND statement = '' ORDER BY id DESC", "p.id")
)
_SELECT_SITE = build_site_columns("p.id")
_SELECT_SPEECH_IN_RANGE = """iif(x.speech_seconds AND (x.start < :start OR x.end > :end),
    {}, x.speech_seconds)""".format(
    build_speech_seconds_query("max(x.start, :start)", "min(x.end, :end)")
)
_ZERO_WIDTH_SPACES = dict.fromkeys(map(ord, "\u200b\u2060\ufeff\xad"))


def list_places(db: sqlite3.Connection, query_filter: QueryFilter) -> list[Place]:
    """Return places by descending time spent, counting only time within the filter's range."""
    if query_filter.is_unbounded and not query_filter.sources:
        sql = f"""SELECT p.id, label, name, visits, p.seconds AS total, latest.end,
                      {_SELECT_DATE_DOUBT}, {_SELECT_CANDIDATES}, {_SELECT_SITE},
                      p.speech_seconds, measured_visits, keeps_audio
                  FROM places p LEFT JOIN episodes latest ON latest.id = (SELECT id FROM episodes
                      WHERE place_id = p.id AND dated = 1 ORDER BY start DESC LIMIT 1)
                  WHERE (visits OR name IS NOT NULL)
                  AND {build_place_condition(query_filter, "p.id")}"""
    else:
        # With one max() in the query, SQLite takes a bare column from the row of that maximum.
        sql = f"""SELECT id, p.label, p.name, latest.visits, total, end, {_SELECT_DATE_DOUBT},
                      {_SELECT_CANDIDATES}, {_SELECT_SITE},
                      speech_total, measured_count, keeps_audio FROM (
                      SELECT p.id, label, name, count(*) AS visits, max(x.end) AS end,
                          sum(min(x.end, :end) - max(x.start, :start)) AS total, x.recording_id,
                          coalesce(sum({_SELECT_SPEECH_IN_RANGE}), 0) AS speech_total,
                          count(x.speech_seconds) AS measured_count
                      FROM episodes x CROSS JOIN places p ON p.id = x.place_id
                      WHERE {build_dated_condition(query_filter)} AND {EPISODE_OVERLAPS_RANGE}
                      AND {build_place_condition(query_filter)} GROUP BY +p.id
                  ) latest JOIN places p USING (id)"""
    rows = db.execute(f"{sql} ORDER BY total DESC", query_filter.to_parameters())
    return [Place(*row) for row in rows]


def get_place_names(db: sqlite3.Connection) -> dict[int, str]:
    """Return the named places by id, in order of descending time spent."""
    sql = "SELECT id, name FROM places WHERE name IS NOT NULL ORDER BY seconds DESC"
    return dict(db.execute(sql))


def count_visits(db: sqlite3.Connection, place_id: int) -> int:
    return int(query_scalar(db, "SELECT visits FROM places WHERE id = ?", place_id))


def normalize_name(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.translate(_ZERO_WIDTH_SPACES).split()))


def find_place_id(db: sqlite3.Connection, text: str) -> int | None:
    """Return the id of the place whose number, or name in any letter case, is `text`."""
    folded = normalize_name(text).casefold()
    if number := re.fullmatch(r"(?:place ?)?([0-9]{1,15})", folded):
        # Rows are never deleted, so that a number is never given to another place.
        sql = "SELECT id FROM places WHERE id = ? AND (visits OR name IS NOT NULL)"
        place_id: int | None = query_scalar(db, sql, number[1])
        return place_id
    return next((id for id, name in get_place_names(db).items() if name.casefold() == folded), None)


def resolve_place_id(db: sqlite3.Connection, text: str) -> int:
    """Return `find_place_id(db, text)`, or else the one place that differs only in its accents.

    If there is none, raise RoomtoneError with the most similar names.
    """
    if (place_id := find_place_id(db, text)) is not None:
        return place_id
    names, key = get_place_names(db), make_search_key(text)
    keys = {id: make_search_key(name) for id, name in names.items()}
    if len(matching_ids := [id for id in keys if keys[id] == key]) == 1:
        return matching_ids[0]
    close_keys = get_close_matches(key, keys.values())
    similar = [repr(names[id]) for id in keys if keys[id] in close_keys or key in keys[id]]
    hint = f" Did you mean {' or '.join(similar[:3])}?" if similar else ""
    raise RoomtoneError(f"There is no place {text!r}.{hint} `roomtone places` lists them.")


def make_search_key(name: str) -> str:
    decomposed = unicodedata.normalize("NFKD", normalize_name(name).casefold())
    return "".join(character for character in decomposed if not unicodedata.combining(character))


def insert_place(db: sqlite3.Connection, name: str | None = None) -> int:
    return insert_row(db, "places", name=name)


def insert_place_anchor(
    db: sqlite3.Connection, timeline: str, timestamp: float, place_id: int
) -> None:
    db.execute(
        "INSERT OR IGNORE INTO place_anchors SELECT id, ? - start, ? FROM recordings WHERE id = ?",
        (timestamp, place_id, get_recording_id_at(db, timeline, timestamp)),
    )


def list_anchored_place_ids(db: sqlite3.Connection, span: Span) -> list[int]:
    rows = db.execute(
        """SELECT place_id FROM recordings r CROSS JOIN place_anchors ON recording_id = id
           WHERE timeline = ?1 AND start BETWEEN ?2 - (SELECT max(seconds) FROM recordings) AND ?3
           AND offset >= ?2 - start AND offset < ?3 - start""",
        span,
    )
    return [place_id for (place_id,) in rows]


def set_place_name(db: sqlite3.Connection, place_id: int, name: str | None) -> None:
    update_row(db, "places", place_id, name=name)


def merge_place(db: sqlite3.Connection, place_id: int, target_id: int) -> None:
    """Point all references to `target_id`, which inherits the name if it has none."""
    name = query_scalar(db, "SELECT name FROM places WHERE id = ?", place_id)
    for table in ("segments", "corrections", "stays"):
        db.execute(f"UPDATE {table} SET place_id = ? WHERE place_id = ?", (target_id, place_id))
    set_place_name(db, place_id, None)
    db.execute("UPDATE places SET name = coalesce(name, ?) WHERE id = ?", (name, target_id))


def list_named_place_ids(db: sqlite3.Connection, span: Span) -> list[int]:
    """Return the named places that have an episode or a correction in `span`."""
    rows = db.execute(
        f"""SELECT id FROM places WHERE name IS NOT NULL AND id IN (
            SELECT place_id FROM episodes x WHERE timeline = :timeline AND {EPISODE_OVERLAPS_RANGE}
            UNION SELECT place_id FROM corrections
            WHERE timeline = :timeline AND end > :start AND start < :end)""",
        span._asdict(),
    )
    return [place_id for (place_id,) in rows]


def erase_name_if_unvisited(db: sqlite3.Connection, place_id: int) -> str | None:
    """Remove and return the name of the place `place_id`, if it has no episode."""
    sql = """SELECT name FROM places WHERE id = ?1
             AND NOT EXISTS (SELECT 1 FROM episodes WHERE place_id = ?1)"""
    name: str | None = query_scalar(db, sql, place_id)
    if name is not None:
        db.execute("UPDATE places SET name = NULL WHERE id = ?", (place_id,))
    return name
