"""Keeps the mtimes of archived audio, which retention goes by, at the database's dates."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path

from roomtone.storage.frames import list_frame_extents
from roomtone.storage.recordings import Recording
from roomtone_device.capture import archive


def align_audio_times(
    db: sqlite3.Connection, audio_directory: Path, recordings: Iterable[Recording]
) -> None:
    """Set the mtime of each archived file of the dated `recordings` to the start of its frame."""
    for recording in recordings:
        paths = archive.list_recording_files(audio_directory / recording.key)
        if not paths or recording.origin is None:
            continue
        # A file's name has its offset to the second only.
        offsets = {round(offset): offset for offset, _ in list_frame_extents(db, recording.id)}
        for path in paths:
            offset = int(path.stem)
            archive.set_start_time(path, recording.origin + offsets.get(offset, offset))
