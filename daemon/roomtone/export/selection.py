"""Selects the span, source or upload that a plot, an export or a page shows."""

import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from math import inf
from pathlib import Path

from roomtone.storage.frames import iter_frames_overlapping
from roomtone.storage.queries import list_episodes
from roomtone.storage.recordings import Recording, list_recordings_in_span
from roomtone.storage.records import Episode
from roomtone.storage.timelines import TIME_EPSILON, QueryFilter, Span
from roomtone.storage.uploads import list_upload_paths, resolve_upload
from roomtone_device.errors import RoomtoneError
from roomtone_device.features.frame import Frame


def load_frames(db: sqlite3.Connection, span: Span) -> Iterator[Frame]:
    return (frame.unpack() for frame in iter_frames_overlapping(db, span))


def rank_sources(db: sqlite3.Connection, start: float, end: float) -> list[str]:
    """Return the sources that recorded between `start` and `end`, by descending duration."""
    minutes: Counter[str] = Counter()
    for episode in list_episodes(db, QueryFilter(start, end)):
        minutes[episode.source] += round((min(episode.end, end) - max(episode.start, start)) / 60)
    return [source for source, _ in minutes.most_common()]


def get_recorded_span(episodes: Sequence[Episode], start: float = -inf, end: float = inf) -> Span:
    """Return the span that `episodes` cover, clipped to `start` and `end`."""
    if not episodes:
        raise RoomtoneError("Nothing was recorded at that time. See `roomtone episodes`.")
    if len({episode.timeline for episode in episodes}) > 1:
        names = sorted(
            {
                episode.source if episode.dated else Path(episode.file or "").name
                for episode in episodes
            }
        )
        raise RoomtoneError(
            f"The selection includes several recordings ({', '.join(names[:5])}). "
            "Choose one with --source, or a time with --day."
        )
    return Span(episodes[0].timeline, max(start, episodes[0].start), min(end, episodes[-1].end))


def find_upload_matching_span(db: sqlite3.Connection, span: Span) -> Path | None:
    """Return the upload that starts with `span` and contains all of it, if there is one."""
    interior = Span(span.timeline, span.start + TIME_EPSILON, span.end - 1)
    recordings = list_recordings_in_span(db, interior)
    if len(recordings) != 1 or abs(recordings[0].start - span.start) > 0.5:
        return None
    return find_upload_path(db, recordings[0].id)


def find_upload_path(db: sqlite3.Connection, recording_id: int) -> Path | None:
    return next(map(Path, list_upload_paths(db, recording_id)), None)


def find_file_recording(db: sqlite3.Connection, path: Path) -> Recording | None:
    """Return the recording of the file at `path`, unless only its name matches an upload."""
    try:
        recording, stored_path = resolve_upload(db, path)
    except RoomtoneError:
        return None
    is_other_file = path.exists() and path.resolve() != Path(stored_path).resolve()
    return None if is_other_file or not recording.frame_count else recording
