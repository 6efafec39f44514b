"""Moves recordings between sources, and keeps overlapping uploads on separate timelines.

A timeline has one episode at a time, so it cannot hold two recordings of the same minutes.
Each function returns the spans whose frames moved, for `Pipeline.update`.
"""

import sqlite3
from collections.abc import Sequence
from itertools import count

from roomtone.storage import recordings
from roomtone.storage.recordings import Recording, get_recording
from roomtone.storage.sources import rename_timeline
from roomtone.storage.timelines import SOURCE_TIMELINE_PREFIX, Span, get_source_timeline

# Consecutive files seem to overlap by up to a minute if their names omit the seconds.
_MAX_SEAM_SECONDS = 65


def move_recording(db: sqlite3.Connection, recording: Recording, source: str) -> list[Span]:
    """Move `recording` to `source`, with its boundaries, episodes and corrections."""
    moved_spans = recordings.set_source(db, recording, source)
    return moved_spans + separate_overlaps(db, recording)


def move_rows_of_recordings(db: sqlite3.Connection, old_rows: Sequence[Recording]) -> list[Span]:
    """Move the rows of recordings, given as they were before an update, to their current spans.

    If a whole source has only changed its name, no frame needs to be processed again.
    """
    moves = {
        (old.timeline, new.timeline, new.start - old.start)
        for old in old_rows
        if old.frame_count and (new := get_recording(db, old.id)).span != old.span
    }
    match list(moves):
        case [(old_timeline, new_timeline, 0)] if all(
            timeline.startswith(SOURCE_TIMELINE_PREFIX) for timeline in (old_timeline, new_timeline)
        ):
            if rename_timeline(db, old_timeline, new_timeline):
                return []
    return [span for old in old_rows for span in recordings.move_dependent_rows(db, old)]


def separate_overlaps(db: sqlite3.Connection, recording: Recording) -> list[Span]:
    """Resolve the overlaps of `recording`, and undo the displacements that it no longer causes.

    `recording` may be a stale row: its former source and span are examined too.
    """
    moved_spans = _assign_free_source(db, get_recording(db, recording.id))
    for displaced in recordings.list_displaced_recordings(db, recording):
        moved_spans += _assign_free_source(db, displaced)
    return moved_spans


def _assign_free_source(db: sqlite3.Connection, recording: Recording) -> list[Span]:
    """Put an upload in the first of `NAME`, `NAME (2)`, ... in which it overlaps no recording."""
    if recording.boot_id or recording.is_removed:
        return []
    name = recording.requested_source
    sources = (f"{name} ({number})" if number > 1 else name for number in count(1))
    source = next(source for source in sources if not _has_overlap(db, recording, source))
    if source == recording.source:
        return []
    return recordings.set_source(
        db, recording, source, displaced_from=name if source != name else ""
    )


def _has_overlap(db: sqlite3.Connection, recording: Recording, source: str) -> bool:
    if recording.origin is None or not recording.frame_count:
        return False
    span = recording.span._replace(timeline=get_source_timeline(source))
    return any(
        min(span.end, other.span.end) - max(span.start, other.start)
        > min(_MAX_SEAM_SECONDS, recording.seconds / 2, other.seconds / 2)
        for other in recordings.list_recordings_in_span(db, span)
        if other.id != recording.id
    )
