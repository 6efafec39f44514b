"""Applies, undoes and redoes edits, each in one transaction."""

import sqlite3
from dataclasses import dataclass
from datetime import tzinfo
from typing import ClassVar, Protocol, runtime_checkable

from roomtone.common.context import AppContext
from roomtone.operations.edits.reach import describe_reach
from roomtone.pipeline.scope import Trigger
from roomtone.storage import edit_log
from roomtone.storage.connection import has_database
from roomtone.storage.edit_log import LoggedEdit
from roomtone.storage.episodes import republish_latest_episode
from roomtone.storage.recordings import list_recordings_by_id
from roomtone.storage.saved_state import (
    SavedState,
    capture_overwritten_state,
    list_row_spans,
    restore_episode_ids,
    restore_rows,
)
from roomtone.storage.settings import increment_revision
from roomtone.storage.stays import list_affected_spans
from roomtone_device.errors import RoomtoneError
lazy from roomtone.operations.audio_times import align_audio_times
lazy from roomtone.pipeline.sources import move_rows_of_recordings
lazy from roomtone.pipeline.writer import Writer, open_writer


class Edit[Result](Protocol):
    kind: ClassVar[str]

    def describe(self, db: sqlite3.Connection, timezone: tzinfo | None) -> str:
        """Return the line for the history, given the database before the edit."""

    def apply(self, writer: Writer) -> Result: ...


@runtime_checkable
class _CountsVisits(Protocol):
    def describe_visits(self, db: sqlite3.Connection) -> str:
        """Return how many visits the edit states, given the database before it."""


@dataclass(frozen=True)
class EditReport:
    edit_id: int = 0
    """Of its log entry; 0 if nothing changed."""
    summary: str = ""
    reach: str = ""
    """The guesses that changed with it."""

    @property
    def text(self) -> str:
        return f"{self.summary} {self.reach}".strip()


def apply_edit[Result](context: AppContext, edit: Edit[Result]) -> Result:
    """Apply and log `edit`, and update everything derived from it: all or nothing."""
    return apply_reported_edit(context, edit)[0]


def apply_reported_edit[Result](
    context: AppContext, edit: Edit[Result]
) -> tuple[Result, EditReport]:
    """As `apply_edit`, and also return what to tell the user."""
    require_database(context)
    with open_writer(context) as writer:
        with writer.begin_transaction() as db:
            description = edit.describe(db, context.timezone)
            summary = edit.describe_visits(db) if isinstance(edit, _CountsVisits) else description
            with capture_overwritten_state(db) as state:
                result = edit.apply(writer)
            if not state.rows:
                return result, EditReport()
            edit_id = edit_log.append_edit(db, edit.kind, description, state)
            increment_revision(db)
            reach = describe_reach(db, writer.pipeline.revisions)
        _align_redated_audio(writer, state)
    return result, EditReport(edit_id, summary, reach)


def undo_edit(context: AppContext, expected_id: int | None = None) -> LoggedEdit:
    """Revert the latest edit, and return it. Refuse if it is not `expected_id`, when given."""
    return _swap_state(context, expected_id, is_redo=False)


def redo_edit(context: AppContext, expected_id: int | None = None) -> LoggedEdit:
    return _swap_state(context, expected_id, is_redo=True)


def require_database(context: AppContext) -> None:
    if not has_database(context.data_directory):
        raise RoomtoneError(
            f"There is no database in {context.data_directory.root}. "
            "Record or `ingest` something first, or check --data."
        )


def _swap_state(context: AppContext, expected_id: int | None, *, is_redo: bool) -> LoggedEdit:
    """Restore an edit's saved state, and save what that overwrites for the opposite step."""
    require_database(context)
    with open_writer(context) as writer:
        with writer.begin_transaction() as db:
            edit = edit_log.find_next_edit(db, is_undone=is_redo)
            if edit is None:
                raise RoomtoneError(f"There is no edit to {'redo' if is_redo else 'undo'}.")
            if expected_id not in (None, edit.id):
                raise RoomtoneError(f"Another edit has been made since: {edit.description}")
            with capture_overwritten_state(db) as overwritten:
                _restore_state(writer, edit_log.get_saved_state(db, edit.id))
            edit_log.set_undone(db, edit.id, not is_redo, overwritten)
            increment_revision(db)
        _align_redated_audio(writer, overwritten)
    return edit


def _align_redated_audio(writer: Writer, overwritten: SavedState) -> None:
    """Move the archived audio of each recording whose origin a committed edit has changed."""
    old_rows = overwritten.get_rows("recordings")
    recordings = list_recordings_by_id(writer.db, old_rows)
    if redated := [r for r in recordings if r.origin != old_rows[r.id]["origin"]]:
        align_audio_times(writer.db, writer.data_directory.audio_directory, redated)


def _restore_state(writer: Writer, state: SavedState) -> None:
    db = writer.db
    recordings = list_recordings_by_id(db, state.get_rows("recordings"))
    restore_rows(db, state)
    writer.pipeline.update(move_rows_of_recordings(db, recordings))
    corrected_spans = list_row_spans(db, state, "corrections")
    corrected_spans += list_affected_spans(db, state.get_rows("stays"))
    writer.pipeline.update(corrected_spans, Trigger.EDITED)
    restore_episode_ids(db, state)
    for place_id in state.get_rows("places"):
        republish_latest_episode(db, place_id)
