"""Dates the parts of a recording that was split into files which all state the same start.

Each function returns the spans whose frames moved, for `Pipeline.update`.
"""

import sqlite3

from roomtone.common.split_parts import Part, concatenate_parts, offset_pieces_by_name
from roomtone.pipeline.sources import separate_overlaps
from roomtone.storage import recordings
from roomtone.storage.recordings import (
    ORIGIN_AWAITS_PREVIOUS_PART,
    ORIGIN_FROM_PREVIOUS_PART,
    ORIGIN_FROM_TAG_AND_NAME,
    ORIGIN_FROM_USER,
    Recording,
    get_recording,
)
from roomtone.storage.timelines import Span
from roomtone.storage.uploads import get_file_seconds, list_upload_paths


def align_series_parts(db: sqlite3.Connection, member: Recording) -> list[Span]:
    """Date the other parts of `member`, and then separate any that overlap another recording.

    `member` may be the row from before its start changed.
    """
    current = get_recording(db, member.id)
    moved_spans = _offset_pieces_by_name(db, current) + _concatenate_parts(db, current)
    relatives = [
        *recordings.list_recordings_with_same_stamp(db, current),
        *recordings.list_series_parts(db, current),
    ]
    for recording in [member, *{r.id: r for r in relatives if r.id != member.id}.values()]:
        moved_spans += separate_overlaps(db, recording)
    return moved_spans


def _concatenate_parts(db: sqlite3.Connection, member: Recording) -> list[Span]:
    """Start each numbered part of the series of `member` at the end of the previous part."""
    members = {recording.key: recording for recording in recordings.list_series_parts(db, member)}
    # The file's length still holds if its last frames are silent or forgotten.
    parts = [
        Part(r.key, r.part, r.origin, get_file_seconds(db, r), r.origin_from == ORIGIN_FROM_USER)
        for r in members.values()
    ]
    moved_spans = []
    for key, origin in concatenate_parts(parts).items():
        reason = ORIGIN_AWAITS_PREVIOUS_PART if origin is None else ORIGIN_FROM_PREVIOUS_PART
        moved_spans += _set_derived_origin(db, members[key], origin, reason)
    return moved_spans


def _offset_pieces_by_name(db: sqlite3.Connection, member: Recording) -> list[Span]:
    """Offset the pieces that inherited the start tag of `member` by the times in their names."""
    pieces = {piece.key: piece for piece in recordings.list_recordings_with_same_stamp(db, member)}
    if member.file_start_time is None or len(pieces) < 2:
        return []
    paths = {
        key: path
        for key, piece in pieces.items()
        if piece.origin_from.endswith(" tag") or piece.origin_from == ORIGIN_FROM_TAG_AND_NAME
        for path in list_upload_paths(db, piece.id)[:1]
    }
    moved_spans = []
    for key, origin in offset_pieces_by_name(member.file_start_time, paths).items():
        moved_spans += _set_derived_origin(db, pieces[key], origin, ORIGIN_FROM_TAG_AND_NAME)
    return moved_spans


def _set_derived_origin(
    db: sqlite3.Connection, part: Recording, origin: float | None, origin_from: str
) -> list[Span]:
    recordings.set_date_doubt(db, part.id, "")  # The doubt concerned the start that it inherited.
    return recordings.set_origin(db, part, origin, origin_from)
