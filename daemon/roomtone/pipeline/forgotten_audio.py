"""Finds the files of an audio archive that erasures cover."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from roomtone.common.erasures import Erasure, is_erased, list_erased_offsets
from roomtone.storage.frames import list_frame_extents
from roomtone.storage.recordings import find_recording
from roomtone.storage.timelines import MAX_FRAME_SECONDS
from roomtone_device.capture import archive


def list_forgotten_audio(
    root: Path, erasures: Sequence[Erasure], db: sqlite3.Connection, source: str | None = None
) -> list[Path]:
    """List the files in the archive `root` that overlap `erasures`.

    A recording that `db` has is dated by it. Any other is dated by the mtimes of its files: its
    frames were sent to a server, or lost. `source` is the microphone's; if it is None, only
    erasures of all sources apply to such files.
    """
    paths: list[Path] = []
    for directory in root.glob("*/") if erasures else ():
        key = directory.name
        if (recording := find_recording(db, key)) and recording.origin is not None:
            offsets = list_erased_offsets(erasures, key, recording)
            if any(end > 0 for _, end in offsets):
                paths += _iter_files_by_offset(
                    directory, offsets, list_frame_extents(db, recording.id)
                )
        else:
            offsets = [(e.start, e.end) for e in erasures if e.recording_key == key]
            times = [
                (e.start, e.end)
                for e in erasures
                if e.recording_key is None and e.source in (None, source)
            ]
            paths += _iter_files_by_offset(directory, offsets, [])
            paths += _iter_files_by_mtime(directory, times)
    return list(dict.fromkeys(paths))


def _iter_files_by_offset(
    directory: Path, spans: Sequence[tuple[float, float]], extents: Sequence[tuple[float, float]]
) -> Iterator[Path]:
    """Yield the files that overlap `spans`. A file's name has its offset to the second only."""
    extents_by_name = {round(extent[0]): extent for extent in extents}
    for path in archive.list_recording_files(directory) if spans else ():
        extent = extents_by_name.get(int(path.stem))
        if is_erased(*extent, spans) if extent else _is_file_erased(path, int(path.stem), spans):
            yield path


def _iter_files_by_mtime(directory: Path, spans: Sequence[tuple[float, float]]) -> Iterator[Path]:
    for path in archive.list_recording_files(directory) if spans else ():
        with suppress(FileNotFoundError):  # The retention limit has just deleted it.
            if _is_file_erased(path, path.stat().st_mtime, spans):
                yield path


def _is_file_erased(path: Path, start: float, spans: Sequence[tuple[float, float]]) -> bool:
    """Return whether `path` overlaps `spans`. It is decoded only if its length decides."""
    overlaps = partial(is_erased, start, spans=spans)
    if not overlaps(MAX_FRAME_SECONDS):
        return False
    return overlaps(0.001) or overlaps(archive.measure_seconds(path) or MAX_FRAME_SECONDS)
