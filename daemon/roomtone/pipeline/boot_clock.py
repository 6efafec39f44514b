"""Keeps the recordings of a boot at the best-known boot time.

Each function returns the spans whose frames moved, for `Pipeline.update`.
"""

import sqlite3

from roomtone.storage import recordings
from roomtone.storage.recordings import ORIGIN_FROM_CLOCK, ORIGIN_FROM_USER, Recording
from roomtone.storage.settings import increment_revision
from roomtone.storage.sources import get_present_name
from roomtone.storage.timelines import Span
from roomtone_device.protocol.messages import ClockStepMessage, FrameMessage

CLOCK_DOUBT = "the recorder's clock was not synchronised"


def apply_clock_step(
    db: sqlite3.Connection, message: FrameMessage | ClockStepMessage
) -> list[Span]:
    """Give the recordings of the message's boot its boot time and its doubt.

    A date from the user holds for the whole boot, until the recorder reports a trusted step.
    """
    source = get_present_name(db, message.source)
    members = recordings.list_recordings_of_boot(db, source, message.boot_id)
    is_step = isinstance(message, ClockStepMessage)
    user_dated = next((m for m in members if m.origin_from == ORIGIN_FROM_USER), None)
    if user_dated and (message.is_clock_doubted or not is_step):
        return set_boot_time(db, members, user_dated.boot_time, ORIGIN_FROM_USER)
    if isinstance(message, ClockStepMessage) and not user_dated:  # It may be a resent one.
        members = [m for m in members if m.boot_time == message.previous_boot_time]
    doubt = CLOCK_DOUBT if message.is_clock_doubted else ""
    return set_boot_time(db, members, message.boot_time, ORIGIN_FROM_CLOCK, doubt)


def set_boot_time(
    db: sqlite3.Connection,
    members: list[Recording],
    boot_time: float,
    origin_from: str,
    date_doubt: str = "",
) -> list[Span]:
    """Shift each recording in `members` so that its boot is at the Unix time `boot_time`."""
    moved_spans = []
    for recording in members:
        if recording.date_doubt != date_doubt:
            recordings.set_date_doubt(db, recording.id, date_doubt)
            increment_revision(db)
        if (recording.boot_time, recording.origin_from) == (boot_time, origin_from):
            continue
        recordings.set_boot_time(db, recording.id, boot_time)
        if recording.origin is not None:
            origin = recording.origin + (boot_time - recording.boot_time)
            moved_spans += recordings.set_origin(db, recording, origin, origin_from)
    return moved_spans
