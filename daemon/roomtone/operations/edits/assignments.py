"""Edits that state where the user was."""

import sqlite3
from dataclasses import dataclass
from datetime import tzinfo
from typing import ClassVar

from roomtone.operations.edits.names import describe_place, validate_name
from roomtone.operations.edits.statements import (
    describe_span,
    get_statement_kind,
    insert_visit_statement,
)
from roomtone.operations.edits.stay_places import join_stays_to_place
from roomtone.pipeline.scope import MATCH_TOLERANCE_SECONDS, Trigger
from roomtone.storage.corrections import insert_place_correction
from roomtone.storage.places import find_place_id, get_place_names, insert_place
from roomtone.storage.queries import get_episode, list_episodes_in_span
from roomtone.storage.segments import SegmentRow, list_segments_before, list_segments_overlapping
from roomtone.storage.sound_spans import list_spans_overlapping
from roomtone.storage.timelines import Span
from roomtone_device.errors import RoomtoneError
lazy from roomtone.pipeline.writer import Writer


@dataclass(frozen=True)
class AssignSpan:
    """State that the user was at `place`, a number or a possibly new name, for exactly `span`.

    With `is_exception`, the model learns nothing from it. Returns the place's id.
    """

    kind: ClassVar[str] = "assign"
    span: Span
    place: str
    is_exception: bool = False

    def describe(self, db: sqlite3.Connection, timezone: tzinfo | None) -> str:
        place_id = find_place_id(db, self.place)
        place = describe_place(db, place_id) if place_id else f"“{validate_name(self.place)}”"
        scope = ", for this visit only" if self.is_exception else ""
        return f"Assigned {describe_span(self.span, timezone)} to {place}{scope}."

    def apply(self, writer: Writer) -> int:
        db, span = writer.db, self.span
        if span.end - span.start < 1:
            raise RoomtoneError("The end of the span must be later than its start.")
        rows = _require_segments(db, span)
        # Time that has not been recorded yet is not stated.
        span = span._replace(end=min(span.end, rows[-1].end))
        place_id = _get_or_create_place(db, self.place)
        parts = (
            (rows[0], span._replace(start=rows[0].start, end=span.start)),
            (rows[-1], Span(span.timeline, span.end, rows[-1].end)),
        )
        remainders = [
            (row, row.place_id, remainder)
            for row, remainder in parts
            if row.place_id and remainder.end - remainder.start >= MATCH_TOLERANCE_SECONDS
        ]
        for row, old_id, remainder in remainders:
            if row.is_user_stated:  # An open statement would end at the span.
                kind = get_statement_kind(row.statement == "exception")
                insert_visit_statement(db, remainder, old_id, kind)
        insert_place_correction(
            db, get_statement_kind(self.is_exception), span, place_id, is_open=False
        )
        edited_span = Span(span.timeline, min(span.start, rows[0].start), rows[-1].end)
        _derive_assignment(writer, span, edited_span, place_id, self.is_exception)
        # The user drew the edge there, so the rest of a segment must not follow the span.
        for row, old_id, remainder in remainders:
            if not row.statement and _get_middle_place_id(db, remainder) != old_id:
                insert_visit_statement(db, remainder, old_id, "exception")
                writer.pipeline.update([remainder], Trigger.EDITED)
        return place_id


@dataclass(frozen=True)
class AssignEpisode:
    """As `AssignSpan`, for one episode. If it is ongoing, its continuation is included."""

    kind: ClassVar[str] = "assign"
    episode_id: int
    place: str
    is_exception: bool = False

    def describe(self, db: sqlite3.Connection, timezone: tzinfo | None) -> str:
        span = get_episode(db, self.episode_id).span
        return AssignSpan(span, self.place, self.is_exception).describe(db, timezone)

    def apply(self, writer: Writer) -> int:
        db = writer.db
        timeline, start, end = get_episode(db, self.episode_id).span
        place_id = _get_or_create_place(db, self.place)
        # Overlapping a neighbour of the same place overrides a boundary that the user added.
        for neighbour in list_episodes_in_span(db, Span(timeline, start - 0.01, end + 0.01)):
            if neighbour.place_id == place_id and neighbour.id != self.episode_id:
                start, end = (start - 1, end) if neighbour.start < start else (start, end + 1)
        span = insert_visit_statement(
            db, Span(timeline, start, end), place_id, get_statement_kind(self.is_exception)
        )
        _derive_assignment(writer, span, span, place_id, self.is_exception)
        return place_id


@dataclass(frozen=True)
class RejectPlace:
    """State that `span` was not at the place `place_id`, without saying where it was."""

    kind: ClassVar[str] = "assign"
    span: Span
    place_id: int

    def describe(self, db: sqlite3.Connection, timezone: tzinfo | None) -> str:
        place = describe_place(db, self.place_id)
        return f"Marked {describe_span(self.span, timezone)} as not {place}."

    def apply(self, writer: Writer) -> None:
        db = writer.db
        rows = _require_segments(db, self.span)
        span = self.span._replace(end=min(self.span.end, rows[-1].end))
        longest = max(list_spans_overlapping(db, span), key=lambda row: row.end - row.start)
        # The sound's own number learns from this, unless the sound is the rejected place's own.
        place_id = longest.place_id
        is_exception = place_id == self.place_id or place_id in get_place_names(db)
        if place_id is None or is_exception:
            place_id = insert_place(db)
        insert_visit_statement(db, span, place_id, get_statement_kind(is_exception))
        writer.pipeline.update([span], Trigger.EDITED)


def _require_segments(db: sqlite3.Connection, span: Span) -> list[SegmentRow]:
    if rows := list_segments_overlapping(db, span):
        return rows
    raise RoomtoneError("Nothing was recorded in that span. See `roomtone episodes`.")


def _get_middle_place_id(db: sqlite3.Connection, span: Span) -> int | None:
    return list_segments_before(db, span.timeline, (span.start + span.end) / 2, 1)[0].place_id


def _get_or_create_place(db: sqlite3.Connection, text: str) -> int:
    return find_place_id(db, text) or insert_place(db, validate_name(text))


def _derive_assignment(
    writer: Writer, stated_span: Span, edited_span: Span, place_id: int, is_exception: bool
) -> None:
    """Derive `edited_span` again. Unless `is_exception`, a stay that it covers joins the place."""
    joined_spans = [] if is_exception else join_stays_to_place(writer.db, stated_span, place_id)
    writer.pipeline.update([edited_span, *joined_spans], Trigger.EDITED)
