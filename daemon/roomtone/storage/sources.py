"""Sources: their listings, their recordings, and the `source_renames` table."""

import sqlite3
from dataclasses import dataclass
from datetime import tzinfo
from typing import NamedTuple

from roomtone.common.times import format_iso
from roomtone.storage.connection import query_scalar
from roomtone.storage.records import JsonObject, split_lines
from roomtone.storage.settings import increment_revision
from roomtone.storage.timelines import SOURCE_TIMELINE_PREFIX

# A writer keeps the old pages of each statement in memory, so one must not update every row.
_RENAME_BATCH_ROWS = 5000
_TIMELINE_TABLES = (
    *("corrections", "stretches", "checkpoints", "boundaries"),
    *("segments", "episodes", "conversations", "sound_spans", "deferred_spans"),
)


class SourceSummary(NamedTuple):
    source: str
    is_microphone: bool
    frame_count: int
    last_commit_time: float
    last_frame_end: float | None


@dataclass(frozen=True, slots=True)
class SourceEntry:
    name: str
    recording_count: int
    seconds: float
    removed_count: int
    """Removed recordings, which the other fields exclude."""
    former_name_lines: str | None

    @property
    def former_names(self) -> list[str]:
        return split_lines(self.former_name_lines)

    def to_dict(self, timezone: tzinfo | None) -> JsonObject:
        return {
            "source": self.name,
            "recordings": self.recording_count,
            "seconds": round(self.seconds),
            "removed": self.removed_count,
            "former_names": self.former_names,
        }


@dataclass(frozen=True, slots=True)
class RecordingEntry:
    id: int
    key: str
    source: str
    start: float | None
    seconds: float
    path: str | None
    """None for a microphone."""
    is_local: bool
    date_doubt: str

    def to_dict(self, timezone: tzinfo | None) -> JsonObject:
        return {
            "id": self.id,
            "start": format_iso(self.start, timezone),
            "seconds": round(self.seconds),
            "source": self.source,
            "file": self.path,
            "date_doubt": self.date_doubt or None,
        }


def list_sources(db: sqlite3.Connection) -> list[str]:
    """Return the sources that have dated frames, with one index seek for each."""
    sources: list[str] = []
    prefix = timeline = SOURCE_TIMELINE_PREFIX
    next_timeline = "SELECT min(timeline) FROM stretches WHERE timeline > ?"
    while (timeline := query_scalar(db, next_timeline, timeline)) and timeline.startswith(prefix):
        sources.append(timeline.removeprefix(prefix))
    return sources


def has_source(db: sqlite3.Connection, source: str) -> bool:
    return bool(query_scalar(db, "SELECT 1 FROM recordings WHERE source = ?", source))


def summarize_sources(db: sqlite3.Connection) -> list[SourceSummary]:
    rows = db.execute(
        """SELECT source, boot != '', sum(frames), max(updated), max(origin + seconds)
           FROM recordings WHERE frames > 0 AND NOT is_removed GROUP BY 1, 2"""
    )
    return list(map(SourceSummary._make, rows))


def add_displaced_sources(db: sqlite3.Connection, sources: tuple[str, ...]) -> tuple[str, ...]:
    """Return `sources`, and those that hold their overlapping recordings, such as `NAME (2)`."""
    rows = db.execute("SELECT displaced_from, source FROM recordings WHERE displaced_from != ''")
    return tuple(dict.fromkeys([*sources, *(new for old, new in rows if old in sources)]))


def list_source_entries(db: sqlite3.Connection) -> list[SourceEntry]:
    rows = db.execute(
        """SELECT source, sum(NOT is_removed), total(iif(is_removed, 0, seconds)), sum(is_removed),
               (SELECT group_concat(old_name, char(10)) FROM (SELECT old_name FROM source_renames
                WHERE new_name = source ORDER BY old_name))
           FROM recordings WHERE frames > 0 GROUP BY source ORDER BY source"""
    )
    return [SourceEntry(*row) for row in rows]


def list_recording_entries(
    db: sqlite3.Connection, source: str | None, *, is_removed: bool, limit: int, offset: int = 0
) -> list[RecordingEntry]:
    """Return a page of the recordings of `source`, or of all: undated ones, then the latest."""
    rows = db.execute(
        """SELECT r.id, key, source, origin, r.seconds, path, local, date_doubt
           FROM recordings r LEFT JOIN uploads u ON u.id = (SELECT id FROM uploads
               WHERE recording_id = r.id ORDER BY state = 'duplicate' LIMIT 1)
           WHERE frames > 0 AND is_removed = ? AND source = coalesce(?, source)
           ORDER BY origin DESC NULLS FIRST, r.id DESC LIMIT ? OFFSET ?""",
        (is_removed, source, limit, offset),
    )
    return [RecordingEntry(*row) for row in rows]


def get_source_renames(db: sqlite3.Connection) -> dict[str, str]:
    """Return the present name of each renamed source, by former name."""
    return dict(db.execute("SELECT old_name, new_name FROM source_renames WHERE new_name NOT NULL"))


def get_present_name(db: sqlite3.Connection, source: str) -> str:
    return get_source_renames(db).get(source, source)


def list_source_names(db: sqlite3.Connection, source: str) -> list[str]:
    """Return the present name of `source`, and then its former names."""
    name = get_present_name(db, source)
    return [name, *(old for old, new in get_source_renames(db).items() if new == name)]


def insert_source_rename(db: sqlite3.Connection, old_name: str, new_name: str) -> None:
    """Redirect `old_name` and its former names to `new_name`, which stops being redirected."""
    names = old_name, new_name
    db.execute("UPDATE source_renames SET new_name = NULL WHERE old_name = ?", (new_name,))
    db.execute("UPDATE source_renames SET new_name = ?2 WHERE new_name = ?1", names)
    db.execute(
        """INSERT INTO source_renames (old_name, new_name) VALUES (?, ?)
           ON CONFLICT DO UPDATE SET new_name = excluded.new_name""",
        names,
    )


def rename_timeline(db: sqlite3.Connection, old: str, new: str) -> bool:
    """Give all rows of the timeline `old` to `new`, if it has none and `old` has no recording left.

    Return whether it did.
    """
    if query_scalar(
        db,
        """SELECT 1 FROM recordings WHERE timeline = ?1 AND frames > 0
           UNION ALL SELECT 1 FROM stretches WHERE timeline = ?2""",
        old,
        new,
    ):
        return False
    for table in _TIMELINE_TABLES:
        sql = f"""UPDATE {table} SET timeline = ? WHERE rowid IN
                  (SELECT rowid FROM {table} WHERE timeline = ? LIMIT {_RENAME_BATCH_ROWS})"""
        while db.execute(sql, (new, old)).rowcount:
            pass
    db.execute(  # The current place is published under the new name.
        """UPDATE episodes SET revision = ? WHERE id =
           (SELECT id FROM episodes WHERE timeline = ? ORDER BY start DESC LIMIT 1)""",
        (increment_revision(db), new),
    )
    return True
