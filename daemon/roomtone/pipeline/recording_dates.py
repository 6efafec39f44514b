"""Keeps each recording at its best-known start through split files and growth.

Functions that return spans return those whose frames moved, for `Pipeline.update`.
"""

import sqlite3
from copy import replace

from roomtone.pipeline.sources import move_recording
from roomtone.pipeline.split_recordings import align_series_parts
from roomtone.storage import recordings
from roomtone.storage.forgotten import transfer_forgotten_offsets
from roomtone.storage.recordings import (
    ORIGIN_FROM_USER,
    Recording,
    get_recording,
    set_origin,
)
from roomtone.storage.sources import get_present_name
from roomtone.storage.timelines import Span
from roomtone.storage.uploads import upsert_upload
from roomtone_device.protocol.messages import FrameMessage, UploadStatusMessage
from roomtone_device.timestamps.doubt import split_date_doubt


def get_or_create_recording(
    db: sqlite3.Connection, message: FrameMessage | UploadStatusMessage
) -> Recording:
    if recording := recordings.find_recording(db, message.recording):
        return recording
    key, source = message.recording, get_present_name(db, message.source)
    if isinstance(message, UploadStatusMessage):
        return recordings.insert_recording(db, key, source)
    return recordings.insert_recording(
        db, key, source, message.origin, message.boot_id, message.boot_time, message.gap_cause
    )


def apply_upload_status(db: sqlite3.Connection, status: UploadStatusMessage) -> list[Span]:
    """Store an upload's `status`, and adopt its start unless a more reliable one is known."""
    recording = get_or_create_recording(db, status)
    replaced = recordings.find_recording(db, status.replaces)
    reason, date_doubt = split_date_doubt(status.reason)
    upsert_upload(db, recording, replace(status, reason=reason))
    moved_spans = _adopt_start(db, recording, replaced, status)
    if (
        status.state != "duplicate"
        and get_recording(db, recording.id).origin_from != ORIGIN_FROM_USER
    ):
        recordings.set_date_doubt(db, recording.id, date_doubt)
    if replaced and replaced.id != recording.id:
        moved_spans += _replace_grown_file(db, replaced, get_recording(db, recording.id), status)
    elif replaced:  # A status that replaces its own recording sets the source.
        source = get_present_name(db, status.source)
        moved_spans += move_recording(db, get_recording(db, recording.id), source)
    if status.state == "reading" and recording.frame_count:
        return moved_spans  # Its frames are incomplete, or overlap those that they will replace.
    return moved_spans + align_series_parts(db, recording)


def _adopt_start(
    db: sqlite3.Connection,
    recording: Recording,
    replaced: Recording | None,
    status: UploadStatusMessage,
) -> list[Span]:
    if status.start_from == ORIGIN_FROM_USER:
        return set_origin(db, recording, status.start, ORIGIN_FROM_USER)
    if recording.origin_from == ORIGIN_FROM_USER:
        return []
    if replaced and replaced.origin_from == ORIGIN_FROM_USER:
        return set_origin(db, recording, replaced.origin, ORIGIN_FROM_USER)
    # A duplicate dates only an undated recording. A reingested file may have new settings.
    is_dated_duplicate = status.state == "duplicate" and recording.file_start_time is not None
    if is_dated_duplicate or status.start == recording.file_start_time:
        return []
    recordings.set_file_metadata(
        db, recording.id, status.start, status.start_raw, status.series, status.part
    )
    return set_origin(db, recording, status.start, status.start_from)


def _replace_grown_file(
    db: sqlite3.Connection, old: Recording, new: Recording, status: UploadStatusMessage
) -> list[Span]:
    """Let `new` inherit the forgotten spans of `old` and, once fully ingested, replace it."""
    transfer_forgotten_offsets(db, old.id, new.id)
    if old.frame_count and not new.frame_count:
        recordings.set_source(db, new, old.source, old.displaced_from)
        recordings.set_removed(db, new, old.is_removed)
        new = get_recording(db, new.id)
    if status.state not in ("done", "partial", "duplicate"):
        return []
    moved_spans = set_origin(db, old, new.origin, old.origin_from)
    recordings.replace_recording(db, old, new)
    return [*moved_spans, old.span, new.span]
