"""The pipeline's input: commits messages together with everything derived from them."""

from collections.abc import Mapping, Sequence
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
from roomtone.storage.forgotten import mark_erased_uploads
from roomtone.storage.frames import has_frame, insert_frames
from roomtone.storage.recordings import find_recording, get_recording
from roomtone.storage.settings import increment_revision
from roomtone.storage.speech import insert_speech_masks
from roomtone.storage.timelines import Span
from roomtone_device.features.frame import FRAME_SECONDS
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


def store_speech_masks(writer: Writer, recording_key: str, masks: Mapping[float, int]) -> None:
    """Add `masks`, by offset, to stored frames that have none. Call this inside a transaction."""
    db = writer.db
    recording = find_recording(db, recording_key)
    if recording and insert_speech_masks(db, recording.id, masks.items()):
        start, end = recording.start + min(masks), recording.start + max(masks) + FRAME_SECONDS
        update_episode_speech(db, rebuild_conversations(db, [Span(recording.timeline, start, end)]))
        increment_revision(db)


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
        # The last episode has stopped growing, so assign its place from its full length.
        recording = get_or_create_recording(writer.db, status)
        span = recording.span
        writer.pipeline.update([span._replace(start=span.end)], Trigger.BOUNDARIES_EDITED)
        mark_erased_uploads(writer.db, recording.id)


def _store_frames(writer: Writer, messages: list[FrameMessage]) -> None:
    db, recording = writer.db, get_or_create_recording(writer.db, messages[0])
    by_offset = {message.offset: message for message in messages}
    masks = {m.offset: m.speech_mask for m in messages if m.speech_mask is not None}
    store_speech_masks(writer, recording.key, masks)  # For frames that an older release stored.
    new_messages = [by_offset[o] for o in sorted(by_offset) if not has_frame(db, recording.id, o)]
    new_messages = drop_forgotten_frames(writer, recording, new_messages)
    if not new_messages:
        return
    # Only a new frame may redate a boot: a resent one can carry a boot time from before the step.
    writer.pipeline.update(apply_clock_step(db, new_messages[0]))
    recording = get_recording(db, recording.id)
    insert_frames(db, recording, new_messages)
    insert_speech_masks(db, recording.id, masks.items())
    start = recording.start + new_messages[0].offset
    end = recording.start + max(message.offset + message.seconds for message in new_messages)
    writer.pipeline.update([Span(recording.timeline, start, end)], Trigger.FRAMES_ADDED)
