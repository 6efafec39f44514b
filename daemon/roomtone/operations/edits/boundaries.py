"""Edits of boundaries. Each changes only the two episodes beside the boundary."""

import sqlite3
from dataclasses import dataclass
from datetime import tzinfo
from itertools import pairwise
from typing import ClassVar

from roomtone.operations.edits.statements import (
    describe_time,
    get_statement_kind,
    insert_visit_statement,
    pin_segments,
)
from roomtone.pipeline.scope import Trigger
from roomtone.storage.corrections import insert_boundary_correction
from roomtone.storage.places import get_place_names
from roomtone.storage.queries import get_boundary, list_episodes_in_span
from roomtone.storage.records import Episode
from roomtone.storage.segments import list_segments_overlapping
from roomtone.storage.timelines import TIME_EPSILON, Span
from roomtone_device.errors import RoomtoneError
lazy from roomtone.pipeline.writer import Writer


@dataclass(frozen=True)
class AddBoundary:
    """Split an episode. Both parts keep its place, until one is assigned to another."""

    kind: ClassVar[str] = "boundary"
    timeline: str
    timestamp: float

    def describe(self, db: sqlite3.Connection, timezone: tzinfo | None) -> str:
        return f"Added a boundary at {describe_time(self.timeline, self.timestamp, timezone)}."

    def apply(self, writer: Writer) -> None:
        db, timestamp = writer.db, self.timestamp
        window = Span(self.timeline, timestamp - 1, timestamp + 1)
        episodes = list_episodes_in_span(db, window)
        if len(episodes) > 1:
            raise RoomtoneError("There is already a boundary within one second of that time.")
        if not episodes or episodes[0].start > window.start or episodes[0].end < window.end:
            raise RoomtoneError("Nothing was recorded at that time. See `roomtone episodes`.")
        # An open statement would end at the new boundary, so both parts are stated again.
        for row in list_segments_overlapping(db, window):
            if row.is_user_stated and row.place_id and row.start < timestamp < row.end:
                kind = get_statement_kind(row.statement == "exception")
                insert_visit_statement(db, row.span._replace(end=timestamp), row.place_id, kind)
                insert_visit_statement(db, row.span._replace(start=timestamp), row.place_id, kind)
        insert_boundary_correction(db, "add", self.timeline, timestamp)
        writer.pipeline.update([episodes[0].span], Trigger.EDITED)


@dataclass(frozen=True)
class RemoveBoundary:
    """Join two episodes, at the place that has a name or else at that of the longer one."""

    kind: ClassVar[str] = "boundary"
    boundary_id: int

    def describe(self, db: sqlite3.Connection, timezone: tzinfo | None) -> str:
        boundary = get_boundary(db, self.boundary_id)
        return (
            f"Removed the boundary at {describe_time(boundary.timeline, boundary.start, timezone)}."
        )

    def apply(self, writer: Writer) -> None:
        before, after = _get_adjacent_episodes(writer.db, self.boundary_id)
        names = get_place_names(writer.db)
        kept = max(before, after, key=lambda e: (e.place_id in names, e.end - e.start))
        _move_boundary(writer, before, after, after.end if kept is before else before.start)


@dataclass(frozen=True)
class MoveBoundary:
    """Lengthen the episode on one side of a boundary, and shorten the other."""

    kind: ClassVar[str] = "boundary"
    boundary_id: int
    timestamp: float

    def describe(self, db: sqlite3.Connection, timezone: tzinfo | None) -> str:
        boundary = get_boundary(db, self.boundary_id)
        times = boundary.start, self.timestamp
        old, new = (describe_time(boundary.timeline, time, timezone) for time in times)
        return f"Moved the boundary at {old} to {new}."

    def apply(self, writer: Writer) -> None:
        before, after = _get_adjacent_episodes(writer.db, self.boundary_id)
        if not before.start + 1 <= self.timestamp <= after.end - 1:
            passed = before if self.timestamp < after.start else after
            raise RoomtoneError(
                f"That time is past the other end of the visit to {passed.place}, which would be "
                "lost. Choose a time inside it, or assign the whole span to one place."
            )
        if abs(self.timestamp - after.start) < 1:
            return
        if before.place_id == after.place_id:
            # Written first: the statements override the old boundary, and only touch this one.
            insert_boundary_correction(writer.db, "add", after.timeline, self.timestamp)
        _move_boundary(writer, before, after, self.timestamp)


def _get_adjacent_episodes(db: sqlite3.Connection, boundary_id: int) -> tuple[Episode, Episode]:
    boundary = get_boundary(db, boundary_id)
    instant = Span(boundary.timeline, boundary.start - 0.01, boundary.start + 0.01)
    episodes = list_episodes_in_span(db, instant)
    if boundary.state == "withdrawn" or len(episodes) != 2:
        raise RoomtoneError(f"Boundary {boundary.id} is already withdrawn.")
    return episodes[0], episodes[1]


def _move_boundary(writer: Writer, before: Episode, after: Episode, timestamp: float) -> None:
    """State both episodes' places, with the boundary between them at `timestamp`."""
    db, timeline = writer.db, after.timeline
    rows = list_segments_overlapping(db, Span(timeline, before.start + TIME_EPSILON, after.end))
    # The extension overlaps its episode by a second, to override an added boundary there.
    if timestamp > after.start:
        extension, place_id = Span(timeline, after.start - 1, timestamp), before.place_id
    else:
        extension, place_id = Span(timeline, timestamp, after.start + 1), after.place_id
    for row in rows:
        # Split at `timestamp` first, so that no statement has the new boundary in its interior.
        edges = [row.start, *([timestamp] if row.start < timestamp < row.end else []), row.end]
        parts = [row._replace(start=start, end=end) for start, end in pairwise(edges)]
        pin_segments(db, [part._replace(statement="") for part in parts] if parts[1:] else parts)
    if place_id:
        insert_visit_statement(db, extension, place_id)
    writer.pipeline.update([Span(timeline, before.start, after.end)], Trigger.EDITED)
