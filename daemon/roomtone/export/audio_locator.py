"""Locates the audio of a span, in the archive or in an upload."""

import re
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from roomtone.common.data_directory import DataDirectory
from roomtone.storage.frames import iter_frames_overlapping
from roomtone.storage.recordings import get_recording
from roomtone.storage.timelines import Span
from roomtone.storage.uploads import list_upload_locations
from roomtone_device.capture.archive import get_audio_path
lazy from roomtone_device.ingest.file_cache import read_cache_entry
lazy from roomtone_device.ingest.verification import has_recording_audio


@dataclass(frozen=True, slots=True)
class AudioSegment:
    start: float
    """On the timeline."""
    seconds: float
    path: Path
    offset: float
    """Seconds from the start of the file at `path`."""


def iter_audio_segments(
    db: sqlite3.Connection, data_directory: DataDirectory, span: Span
) -> Iterator[AudioSegment]:
    """Yield the audio of `span` that is on this machine, in order, one segment for each frame.

    Only stored frames are followed, so forgotten audio cannot be played from an upload.
    """

    @cache
    def locate_audio_file(recording_id: int) -> tuple[str, Path | None]:
        key = get_recording(db, recording_id).key
        locations = list_upload_locations(db, recording_id)
        return key, _find_upload_path(data_directory, key, locations)

    position = span.start
    for frame in iter_frames_overlapping(db, span):
        key, upload_path = locate_audio_file(frame.recording_id)
        path = upload_path or get_audio_path(data_directory.audio_directory, key, frame.offset)
        start, end = max(frame.start, position), min(frame.end, span.end)
        if end > start and (upload_path or path.exists()):
            offset = (frame.offset if upload_path else 0) + start - frame.start
            yield AudioSegment(start, end - start, path, offset)
            position = end


def _find_upload_path(
    data_directory: DataDirectory, key: str, locations: list[tuple[str, bool]]
) -> Path | None:
    """Return the first path in `locations` that still has the audio of the recording `key`."""
    for stored_path, is_local in locations:
        # A backslash in `stored_path` is either literal or an escape.
        for path in dict.fromkeys((Path(stored_path), _unescape_path(stored_path))):
            entry = read_cache_entry(data_directory.file_cache_path, path)
            # Format 1 stored a local path as remote if its source contained "::".
            if (is_local or entry) and has_recording_audio(path, key, entry):
                return path
    return None


def _unescape_path(path: str) -> Path:
    r"""Restore the bytes of a file name that are not UTF-8, which are stored as \xNN."""
    return Path(
        re.sub(r"\\x([89a-f][0-9a-f])", lambda match: chr(0xDC00 + int(match[1], 16)), path)
    )
