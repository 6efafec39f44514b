"""An event that awaits delivery, with what `forget` needs to decide whether it must be dropped."""

import json
import sqlite3
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from typing import Self

from roomtone.storage.forgotten import ErasedRange
from roomtone.storage.recordings import list_recordings_in_span
from roomtone.storage.records import Boundary, Conversation, Episode, JsonObject
from roomtone.storage.timelines import Span

_EVENT_TYPES = {Boundary: "boundary", Episode: "arrival", Conversation: "conversation"}
# A boundary names the place that begins at it, and an erased range is stored 0.5 s short.
_BOUNDARY_MARGIN_SECONDS = 1


@dataclass(eq=False)
class QueuedEvent:
    event_type: str
    fields: JsonObject
    span: Span
    """The time that the event describes."""
    recording_starts: dict[int, float]
    """By id, the recordings in `span`. They identify its audio after a redate or a rename."""
    is_cancelled: bool = False

    @classmethod
    def from_record(
        cls, db: sqlite3.Connection, record: Boundary | Episode, timezone: tzinfo | None
    ) -> Self:
        if isinstance(record, Boundary):
            start = record.start - (record.previous_seconds or 0)
            span = Span(record.timeline, start, record.start + _BOUNDARY_MARGIN_SECONDS)
        else:
            span = record.span
        starts = {recording.id: recording.start for recording in list_recordings_in_span(db, span)}
        return cls(_EVENT_TYPES[type(record)], record.to_dict(timezone), span, starts)

    def encode(self) -> bytes:
        return json.dumps({"event": self.event_type, **self.fields}).encode()

    def apply_erasures(self, ranges: Sequence[ErasedRange], place_names: Collection[str]) -> None:
        """Cancel the event if it overlaps `ranges`. Keep only `place_names` as its candidates."""
        self.is_cancelled = self.is_cancelled or any(map(self._overlaps_range, ranges))
        if isinstance(candidates := self.fields.get("candidates"), list):
            self.fields["candidates"] = [name for name in candidates if name in place_names]

    def _overlaps_range(self, erased: ErasedRange) -> bool:
        origin = self.recording_starts.get(erased.recording_id)
        if origin is None and erased.timeline == self.span.timeline:
            origin = erased.recording_start  # It may have replaced a file that grew.
        return (
            origin is not None
            and origin + erased.start_offset < self.span.end
            and origin + erased.end_offset > self.span.start
        )
