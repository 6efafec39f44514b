"""Edits of the date of a recording, or of all recordings of a boot."""

import sqlite3
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path
from typing import ClassVar

from roomtone.common.times import format_duration, format_iso
from roomtone.operations.edits.recordings import require_recording
from roomtone.storage import recordings
from roomtone.storage.uploads import list_upload_paths
from roomtone_device.errors import RoomtoneError
lazy from roomtone.pipeline.boot_clock import set_boot_time
lazy from roomtone.pipeline.sources import separate_overlaps
lazy from roomtone.pipeline.split_recordings import align_series_parts
lazy from roomtone.pipeline.writer import Writer


@dataclass(frozen=True)
class RedateRecording:
    """Set a recording's start, or make it undated. Later parts of a split file move with it."""

    kind: ClassVar[str] = "redate"
    recording_key: str
    origin: float | None

    def describe(self, db: sqlite3.Connection, timezone: tzinfo | None) -> str:
        recording = require_recording(db, self.recording_key)
        name = Path(next(iter(list_upload_paths(db, recording.id)), recording.source)).name
        return f"Set the start of {name} to {format_iso(self.origin, timezone) or 'undated'}."

    def apply(self, writer: Writer) -> None:
        db, recording = writer.db, require_recording(writer.db, self.recording_key)
        moved_spans = recordings.set_origin(db, recording, self.origin, recordings.ORIGIN_FROM_USER)
        moved_spans += align_series_parts(db, recording)
        writer.pipeline.update(moved_spans + separate_overlaps(db, recording))


@dataclass(frozen=True)
class RedateBoot:
    """Shift the recordings of a boot by `shift_seconds`, and clear their doubt."""

    kind: ClassVar[str] = "redate"
    boot_id: str
    source: str
    shift_seconds: float

    def describe(self, db: sqlite3.Connection, timezone: tzinfo | None) -> str:
        direction = "earlier" if self.shift_seconds < 0 else "later"
        return f"Moved boot {self.boot_id} {format_duration(abs(self.shift_seconds))} {direction}."

    def apply(self, writer: Writer) -> None:
        db = writer.db
        members = recordings.list_recordings_of_boot(db, self.source, self.boot_id)
        for recording in members:
            self._check_no_overlap(db, recording)
        boot_time = members[0].boot_time + self.shift_seconds
        writer.pipeline.update(set_boot_time(db, members, boot_time, recordings.ORIGIN_FROM_USER))

    def _check_no_overlap(self, db: sqlite3.Connection, recording: recordings.Recording) -> None:
        span = recording.span
        span = span._replace(
            start=span.start + self.shift_seconds + 1, end=span.end + self.shift_seconds - 1
        )
        for other in recordings.list_recordings_in_span(db, span):
            if other.boot_id != self.boot_id:
                name = f"boot {other.boot_id}" if other.boot_id else "an upload"
                raise RoomtoneError(
                    f"Boot {self.boot_id} would overlap {name} of {self.source}, so one of the "
                    "two dates is wrong. Check the time, or redate the other first."
                )
