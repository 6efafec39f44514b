"""Edits of marks. Their descriptions leave out the note, which is stored once."""

import sqlite3
from dataclasses import dataclass
from datetime import tzinfo
from typing import ClassVar

from roomtone.common.text import remove_control_codes
from roomtone.operations.edits.statements import describe_time
from roomtone.storage import marks
from roomtone.storage.timelines import SOURCE_TIMELINE_PREFIX
from roomtone_device.errors import RoomtoneError
lazy from roomtone.pipeline.writer import Writer

MAX_NOTE_LENGTH = 2000


@dataclass(frozen=True)
class AddMark:
    """Bookmark the Unix time `timestamp`. Returns the mark's id."""

    kind: ClassVar[str] = "mark"
    timestamp: float
    note: str = ""

    def describe(self, db: sqlite3.Connection, timezone: tzinfo | None) -> str:
        return f"Marked {describe_time(SOURCE_TIMELINE_PREFIX, self.timestamp, timezone)}."

    def apply(self, writer: Writer) -> int:
        note = remove_control_codes(" ".join(self.note.split()))
        if len(note) > MAX_NOTE_LENGTH:
            raise RoomtoneError(
                f"The note has {len(note)} characters. Shorten it to {MAX_NOTE_LENGTH}."
            )
        return marks.insert_mark(writer.db, self.timestamp, note)


@dataclass(frozen=True)
class RemoveMark:
    kind: ClassVar[str] = "mark"
    mark_id: int

    def describe(self, db: sqlite3.Connection, timezone: tzinfo | None) -> str:
        timestamp = marks.get_mark_time(db, self.mark_id)
        return f"Removed the mark at {describe_time(SOURCE_TIMELINE_PREFIX, timestamp, timezone)}."

    def apply(self, writer: Writer) -> None:
        marks.remove_mark(writer.db, self.mark_id)
