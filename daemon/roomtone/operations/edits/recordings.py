"""Edits of recordings and sources: removing, restoring, moving and renaming."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path
from typing import ClassVar

from roomtone.common.erasures import is_erased
from roomtone.operations.edits.names import validate_visible_name
from roomtone.storage import recordings, sources
from roomtone.storage.forgotten import list_forgotten_offsets
from roomtone.storage.frames import list_frame_extents
from roomtone.storage.recordings import Recording
from roomtone.storage.sources import has_source
from roomtone.storage.timelines import check_local_source_name
from roomtone.storage.uploads import list_upload_paths
from roomtone_device.errors import RoomtoneError
lazy from roomtone.pipeline.sources import (
    move_recording,
    move_rows_of_recordings,
    separate_overlaps,
)
lazy from roomtone.pipeline.writer import Writer


@dataclass(frozen=True)
class RemoveRecording:
    """Hide a recording from the diary or, with `is_removed` false, restore it. Frames are kept."""

    kind: ClassVar[str] = "source"
    recording_key: str
    is_removed: bool = True

    def describe(self, db: sqlite3.Connection, timezone: tzinfo | None) -> str:
        verb = "Removed" if self.is_removed else "Restored"
        return f"{verb} {_describe_recording(db, self.recording_key)}."

    def apply(self, writer: Writer) -> None:
        _set_removed(writer, [require_recording(writer.db, self.recording_key)], self.is_removed)


@dataclass(frozen=True)
class RemoveSource:
    """As `RemoveRecording`, for each recording that `source` has now."""

    kind: ClassVar[str] = "source"
    source: str
    is_removed: bool = True

    def describe(self, db: sqlite3.Connection, timezone: tzinfo | None) -> str:
        verb = "Removed" if self.is_removed else "Restored"
        return f"{verb} the recordings of “{self.source}”."

    def apply(self, writer: Writer) -> None:
        _set_removed(writer, _require_source(writer.db, self.source), self.is_removed)


@dataclass(frozen=True)
class MoveRecording:
    """Move a recording to `source`. Returns its source, which is `source (2)` after an overlap."""

    kind: ClassVar[str] = "source"
    recording_key: str
    source: str

    def describe(self, db: sqlite3.Connection, timezone: tzinfo | None) -> str:
        return f"Moved {_describe_recording(db, self.recording_key)} to “{self._get_target(db)}”."

    def apply(self, writer: Writer) -> str:
        db = writer.db
        recording = require_recording(db, self.recording_key)
        _move_recordings(writer, [recording], self._get_target(db))
        return recordings.get_recording(db, recording.id).source

    def _get_target(self, db: sqlite3.Connection) -> str:
        return sources.get_present_name(db, _validate_source_name(db, self.source))


@dataclass(frozen=True)
class RenameSource:
    """Move all recordings of `source`, later ones included, to `name`, which may exist."""

    kind: ClassVar[str] = "source"
    source: str
    name: str

    def describe(self, db: sqlite3.Connection, timezone: tzinfo | None) -> str:
        name = _validate_source_name(db, self.name)
        if has_source(db, name):
            return f"Merged the source “{self.source}” into “{name}”."
        return f"Renamed the source “{self.source}” to “{name}”."

    def apply(self, writer: Writer) -> None:
        db, name = writer.db, _validate_source_name(writer.db, self.name)
        members = _require_source(db, self.source)
        if name == self.source:
            raise RoomtoneError(f"The source is already named “{name}”.")
        if (present_name := sources.get_present_name(db, name)) not in (name, self.source):
            raise RoomtoneError(
                f"“{name}” is a former name of “{present_name}”, and new recordings may still "
                "arrive under it. Choose another name."
            )
        sources.insert_source_rename(db, self.source, name)
        if recordings.list_recordings_of_source(db, name) or any(m.displaced_from for m in members):
            _move_recordings(writer, members, name)
            return
        for member in members:  # No overlap can begin or end.
            recordings.set_source_name(db, member.id, name)
            _check_not_forgotten(db, member.id, name)
        writer.pipeline.update(move_rows_of_recordings(db, members))


def require_recording(db: sqlite3.Connection, key: str) -> Recording:
    recording = recordings.find_recording(db, key)
    if recording is None:
        raise RoomtoneError("The file has grown and is being ingested again. Retry shortly.")
    return recording


def _require_source(db: sqlite3.Connection, source: str) -> list[Recording]:
    """Return the recordings of `source`, including those that an overlap displaced from it."""
    if members := recordings.list_recordings_of_source(db, source):
        return members
    raise RoomtoneError(f"There is no source {source!r}. `roomtone source list` lists them.")


def _describe_recording(db: sqlite3.Connection, key: str) -> str:
    recording = require_recording(db, key)
    paths = list_upload_paths(db, recording.id)
    return Path(paths[0]).name if paths else f"recording r{recording.id}"


def _validate_source_name(db: sqlite3.Connection, text: str) -> str:
    if has_source(db, text) or text in sources.get_source_renames(db):
        return text
    name = validate_visible_name(text)
    check_local_source_name(name)
    return name


def _set_removed(writer: Writer, members: Sequence[Recording], is_removed: bool) -> None:
    db = writer.db
    members = [member for member in members if member.is_removed != is_removed]
    if not members:
        raise RoomtoneError("It is already removed." if is_removed else "It is not removed.")
    spans = []
    for member in members:
        current = recordings.get_recording(db, member.id)
        spans += recordings.set_removed(db, current, is_removed) + separate_overlaps(db, current)
    writer.pipeline.update(spans)


def _move_recordings(writer: Writer, members: Sequence[Recording], source: str) -> None:
    db, spans = writer.db, []
    for member in members:
        spans += move_recording(db, recordings.get_recording(db, member.id), source)
        _check_not_forgotten(db, member.id, source)
    writer.pipeline.update(spans)


def _check_not_forgotten(db: sqlite3.Connection, recording_id: int, source: str) -> None:
    moved = recordings.get_recording(db, recording_id)
    offsets = [s for s in list_forgotten_offsets(db, moved) if is_erased(0, moved.seconds, [s])]
    extents = list_frame_extents(db, moved.id) if offsets else []
    if any(is_erased(*extent, offsets) for extent in extents):
        raise RoomtoneError(
            f"Part of {_describe_recording(db, moved.key)} is in a span that was forgotten in "
            f"“{source}”, so moving it would erase that part. Choose another source."
        )
