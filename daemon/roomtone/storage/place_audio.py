"""The places that keep no audio."""

import sqlite3
from collections.abc import Callable

from roomtone.storage.connection import update_row
from roomtone.storage.queries import EPISODE_OVERLAPS_RANGE
from roomtone.storage.timelines import Span


def list_places_without_audio(db: sqlite3.Connection) -> dict[int, str]:
    """Return the label of each place that keeps no audio, by id."""
    sql = "SELECT id, label FROM places WHERE NOT keeps_audio AND (visits OR name IS NOT NULL)"
    return dict(db.execute(sql))


def set_keeps_audio(db: sqlite3.Connection, place_id: int, keeps_audio: bool) -> None:
    update_row(db, "places", place_id, keeps_audio=keeps_audio)


def watch_visits_without_audio(
    db: sqlite3.Connection, report_span: Callable[[str, float, float], None]
) -> None:
    """Call `report_span` with each span that `db` adds to the places that keep no audio."""
    db.create_function("report_visit", 3, report_span)
    db.execute(
        """CREATE TEMP TRIGGER visit_changed AFTER UPDATE OF start, end, place_id ON main.episodes
           WHEN NOT (SELECT keeps_audio FROM places WHERE id = new.place_id) BEGIN
           SELECT report_visit(new.timeline,
               iif(new.start = old.start AND new.place_id IS old.place_id, old.end, new.start),
               new.end); END"""
    )
    db.execute(
        """CREATE TEMP TRIGGER audio_disabled AFTER UPDATE OF keeps_audio ON main.places
           WHEN NOT new.keeps_audio BEGIN
           SELECT report_visit(timeline, start, end) FROM episodes WHERE place_id = new.id; END"""
    )


def list_spans_without_audio(db: sqlite3.Connection, span: Span) -> list[Span]:
    """Return the parts of `span` that were spent at places that keep no audio."""
    rows = db.execute(
        f"""SELECT timeline, max(start, :start), min(end, :end)
            FROM episodes x CROSS JOIN places p ON p.id = place_id
            WHERE timeline = :timeline AND {EPISODE_OVERLAPS_RANGE} AND NOT keeps_audio""",
        span._asdict(),
    )
    return list(map(Span._make, rows))
