"""The edit that sets whether a place keeps audio."""

import sqlite3
from dataclasses import dataclass
from datetime import tzinfo
from typing import ClassVar

from roomtone.operations.edits.names import describe_place
from roomtone.storage.place_audio import set_keeps_audio
from roomtone.storage.places import get_place_names
from roomtone_device.errors import RoomtoneError
lazy from roomtone.pipeline.writer import Writer


@dataclass(frozen=True)
class SetPlaceAudio:
    """Without `keeps_audio`, past and future audio is deleted. Undo restores only the setting."""

    kind: ClassVar[str] = "audio"
    place_id: int
    keeps_audio: bool

    def describe(self, db: sqlite3.Connection, timezone: tzinfo | None) -> str:
        audio = "audio" if self.keeps_audio else "no audio"
        return f"Set {describe_place(db, self.place_id)} to keep {audio}."

    def apply(self, writer: Writer) -> None:
        if not self.keeps_audio and self.place_id not in get_place_names(writer.db):
            raise RoomtoneError(
                f"Place {self.place_id} has no name, so its visits may still be reassigned. "
                "Name it first."
            )
        set_keeps_audio(writer.db, self.place_id, self.keeps_audio)
