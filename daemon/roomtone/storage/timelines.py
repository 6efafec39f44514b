"""Timelines, spans on them, and query filters.

A timeline is all the dated recordings of one source, in Unix time, or one undated recording, in
seconds from its start.
"""

from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from roomtone_device.errors import RoomtoneError

TIME_EPSILON = 1e-4
"""Times closer than this are equal: float sums near 2e9 differ in their last digits."""
MAX_FRAME_SECONDS = 60
MIN_GAP_SECONDS = 2
"""Clock slewing shifts a frame by less than this, so a longer interval is missing audio."""
SOURCE_TIMELINE_PREFIX = "source:"
REMOTE_SOURCE_SEPARATOR = "::"
"""Separates a remote recorder's key name from its local source name."""


class Span(NamedTuple):
    timeline: str
    start: float
    end: float


@dataclass(frozen=True)
class QueryFilter:
    """An undated recording has no timestamps, so it matches only an unbounded time range."""

    start: float = -inf
    end: float = inf
    source: str | tuple[str, ...] | None = None
    """One source, or any of several."""
    place_ids: tuple[int, ...] = ()
    """Any of these places; empty for all."""
    left_place_ids: tuple[int, ...] = ()
    """Only boundaries at which one of these places was left for another."""
    entered_place_ids: tuple[int, ...] = ()

    @property
    def sources(self) -> tuple[str, ...]:
        """The selected sources; empty for all."""
        return (self.source,) if isinstance(self.source, str) else self.source or ()

    @property
    def is_unbounded(self) -> bool:
        return self.start == -inf and self.end == inf

    def to_parameters(self) -> dict[str, object]:
        sources = {f"source_{index}": source for index, source in enumerate(self.sources)}
        return {"start": self.start, "end": self.end, **sources}

    def matches_place(self, place_id: int | None) -> bool:
        return not self.place_ids or place_id in self.place_ids


def get_source_timeline(source: str) -> str:
    return SOURCE_TIMELINE_PREFIX + source


def check_local_source_name(source: str) -> None:
    if REMOTE_SOURCE_SEPARATOR in source:
        raise RoomtoneError(
            f"The source {source!r} contains {REMOTE_SOURCE_SEPARATOR!r}, which marks the sources "
            "of other recorders. Choose another name."
        )
