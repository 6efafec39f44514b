"""The pipeline's input: commits messages together with everything derived from them."""

import sqlite3
from collections.abc import Sequence
from itertools import groupby

from roomtone.pipeline.boot_clock import apply_clock_step
from roomtone.pipeline.conversations import rebuild_conversations, update_episode_speech
from roomtone.pipeline.erasure import drop_forgotten_frames
from roomtone.pipeline.recording_dates import (
    apply_upload_status,
    get_or_create_recording,
)
from roomtone.pipeline.scope import Trigger
from roomtone.pipeline.writer import Writer
from roomtone.storage.deferred_spans import defer_span
from roomtone.storage.forgotten import mark_erased_uploads
from roomtone.storage.frames import has_frame, insert_fingerprints, insert_frames
from roomtone.storage.recordings import Recording, find_recording, get_recording
from roomtone.storage.settings import increment_revision
from roomtone.storage.speech import insert_speech_masks
from roomtone.storage.timelines import Span
from roomtone_device.protocol.messages import (
    ClockStepMessage,
    FrameMessage,
    Message,
    UploadStatusMessage,
)


def store_messages(writer: Writer, messages: Sequence[Message]) -> None:
    """Store `messages` in one transaction. Storing a message again changes nothing."""
    with writer.begin_transaction() as db:
        for _, (first, *others) in groupby(messages, _get_group_key):
            if isinstance(first, UploadStatusMessage):
                _store_upload_status(writer, first)
            elif isinstance(first, ClockStepMessage):
                writer.pipeline.update(apply_clock_step(db, first))
            else:
                _store_frames(writer, [first, *(m for m in others if isinstance(m, FrameMessage))])


def add_missing_features(
    writer: Writer, recording_key: str, messages: Sequence[FrameMessage]
) -> None:
    """Give stored frames the speech and fingerprints that they lack. Call this in a transaction."""
    db = writer.db
    if not messages or not (recording := find_recording(db, recording_key)):
        return
    span = _get_span(recording, messages)
    has_new_speech, has_new_fingerprints = _insert_optional_features(db, recording, messages)
    if has_new_speech:
        update_episode_speech(db, rebuild_conversations(db, [span]))
        increment_revision(db)
    if has_new_fingerprints:  # Detecting now would reprocess the rest of the run for each batch.
        defer_span(db, span, "detection")


def _insert_optional_features(
    db: sqlite3.Connection, recording: Recording, messages: Sequence[FrameMessage]
) -> tuple[int, int]:
    """Return the numbers of speech masks and of fingerprints that were stored."""
    masks = [(m.offset, m.speech_mask) for m in messages if m.speech_mask is not None]
    fingerprints = {m.offset: m.fingerprint for m in messages if m.fingerprint}
    return (
        insert_speech_masks(db, recording.id, masks),
        insert_fingerprints(db, recording.id, fingerprints),
    )


def _get_span(recording: Recording, messages: Sequence[FrameMessage]) -> Span:
    start, end = min(m.offset for m in messages), max(m.offset + m.seconds for m in messages)
    return Span(recording.timeline, recording.start + start, recording.start + end)


def _get_group_key(message: Message) -> object:
    """Group consecutive frames of one recording and clock state; any other message is alone."""
    return (
        (message.recording, message.boot_time, message.is_clock_doubted)
        if isinstance(message, FrameMessage)
        else object()
    )


def _store_upload_status(writer: Writer, status: UploadStatusMessage) -> None:
    writer.pipeline.update(apply_upload_status(writer.db, status))
    if status.state in ("done", "partial"):
        # This confirms the file's provisional boundaries.
        recording = get_or_create_recording(writer.db, status)
        span = recording.span
        writer.pipeline.update([span._replace(start=span.end)], Trigger.EDITED)
        mark_erased_uploads(writer.db, recording.id)


def _store_frames(writer: Writer, messages: list[FrameMessage]) -> None:
    db, recording = writer.db, get_or_create_recording(writer.db, messages[0])
    by_offset = {message.offset: message for message in messages}
    new_messages = [
        by_offset.pop(o) for o in sorted(by_offset) if not has_frame(db, recording.id, o)
    ]
    add_missing_features(writer, recording.key, list(by_offset.values()))
    new_messages = drop_forgotten_frames(writer, recording, new_messages)
    if not new_messages:
        return
    # Only a new frame may redate a boot: a resent one can carry a boot time from before the step.
    writer.pipeline.update(apply_clock_step(db, new_messages[0]))
    recording = get_recording(db, recording.id)
    insert_frames(db, recording, new_messages)
    _insert_optional_features(db, recording, new_messages)
    writer.pipeline.update([_get_span(recording, new_messages)], Trigger.FRAMES_ADDED)
