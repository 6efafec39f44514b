"""Finding uploads that have moved, by their content, and storing their new paths."""

import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path
from typing import ClassVar

from roomtone.common.context import AppContext
from roomtone.pipeline.reader import open_reader
from roomtone.storage.recordings import find_recording
from roomtone.storage.uploads import has_format_1_uploads, list_upload_paths, set_upload_path
from roomtone_device.errors import RoomtoneError
lazy from roomtone.operations.ingest import scan_paths
lazy from roomtone.pipeline.writer import Writer
lazy from roomtone_device.ingest import identity
lazy from roomtone_device.ingest.verification import has_recording_audio


@dataclass(frozen=True)
class RelinkUploads:
    kind: ClassVar[str] = "relink"
    paths: Mapping[int, str]
    """The new path of each recording, by id."""

    def describe(self, db: sqlite3.Connection, timezone: tzinfo | None) -> str:
        first, *others = self.paths.values()
        return f"Relinked {len(self.paths)} files." if others else f"Relinked {Path(first).name}."

    def apply(self, writer: Writer) -> None:
        for recording_id, path in self.paths.items():
            set_upload_path(writer.db, recording_id, path)


def find_moved_uploads(
    context: AppContext,
    paths: Sequence[Path],
    report_progress: Callable[[float], None] = lambda fraction: None,
) -> RelinkUploads:
    """Return the edit that links each missing upload to a file in `paths` with the same audio.

    Hashing is slow, so it is done here, before the edit takes the writer lock.
    """
    for path in paths:
        if not (path.is_file() or path.is_dir()):
            raise RoomtoneError(f"There is no file or directory {path} on the recorder.")
    files = [Path(file.path) for file in scan_paths(context, paths)]
    new_paths: dict[int, str] = {}
    with open_reader(context.data_directory) as db:
        has_format_1_keys = has_format_1_uploads(db)
        for index, path in enumerate(files):
            report_progress(index / len(files))
            for key in _iter_keys(path, has_format_1_keys):
                recording = find_recording(db, key)
                old_paths = map(Path, list_upload_paths(db, recording.id) if recording else [])
                if recording and not any(has_recording_audio(old, key, None) for old in old_paths):
                    stored_path = os.fsencode(path).decode(errors="backslashreplace")
                    new_paths.setdefault(recording.id, stored_path)
    if not new_paths:
        raise RoomtoneError(
            f"No file in {', '.join(map(str, paths))} has the audio of a missing upload. "
            "A file that was converted or cut cannot be relinked."
        )
    return RelinkUploads(new_paths)


def _iter_keys(path: Path, has_format_1_keys: bool) -> Iterator[str]:
    yield identity.compute_identity(path, identity.find_audio_extent(path), lambda: None).recording
    if has_format_1_keys:
        yield identity.compute_format_1_key(path, lambda: None)
