"""Stage 6: derives conversations from the speech masks, and totals the speech of episodes."""

import sqlite3
from collections.abc import Iterable

from roomtone.detection.conversations import MAX_REJECTED_SECONDS, group_speech
from roomtone.pipeline.scope import merge_nearby_spans
from roomtone.storage import conversations, speech
from roomtone.storage.episodes import find_episode_before, list_episodes_starting_in
from roomtone.storage.timelines import TIME_EPSILON, Span

# Only the ends of an episode are checked for unmeasured frames, because it may last for months.
_CHECKED_SECONDS = 3600


def rebuild_conversations(db: sqlite3.Connection, spans: Iterable[Span]) -> list[Span]:
    """Replace the conversations that depend on `spans`. Return the spans that were rebuilt."""
    return [_rebuild_span(db, span) for span in merge_nearby_spans(spans)]


def update_episode_speech(db: sqlite3.Connection, spans: Iterable[Span]) -> None:
    """Store the seconds of speech of each episode that overlaps `spans`."""
    for span in merge_nearby_spans(spans):
        head = find_episode_before(db, span.timeline, span.start)
        for row in filter(None, (head, *list_episodes_starting_in(db, span))):
            ends = {
                Span(span.timeline, row.start, min(row.end, row.start + _CHECKED_SECONDS)),
                Span(span.timeline, max(row.start, row.end - _CHECKED_SECONDS), row.end),
            }
            is_measured = not any(speech.has_unmeasured_frames(db, end) for end in ends)
            speech.set_episode_speech(db, row.id, is_measured=is_measured)


def _rebuild_span(db: sqlite3.Connection, span: Span) -> Span:
    timeline = span.timeline
    start, end = span.start - MAX_REJECTED_SECONDS, span.end + MAX_REJECTED_SECONDS
    old_rows = conversations.list_conversation_rows(db, Span(timeline, start, end))
    if old_rows:
        start, end = min(start, old_rows[0].start - TIME_EPSILON), max(end, old_rows[-1].end)
    for group in group_speech(speech.list_speech_times(db, Span(timeline, start, end))):
        # A conversation keeps its id as it grows.
        old_row = next((r for r in old_rows if r.start < group.end and r.end > group.start), None)
        if old_row:
            old_rows.remove(old_row)
        new_span = Span(timeline, group.start, group.end)
        conversations.save_conversation(db, old_row, new_span, round(group.speech_seconds))
    for row in old_rows:
        conversations.delete_conversation(db, row.id)
    return Span(timeline, start, end)
