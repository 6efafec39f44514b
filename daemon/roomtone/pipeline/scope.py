"""Why the pipeline runs, and over which part of a timeline."""

from collections.abc import Iterable, Mapping
from enum import Enum, auto
from typing import NamedTuple

from roomtone.detection.gaps import MAX_BRIDGED_GAP_SECONDS
from roomtone.storage.segments import SegmentPlace
from roomtone.storage.timelines import Span

MATCH_TOLERANCE_SECONDS = 90
"""A boundary detected again within this distance keeps its id and its corrections."""


class Trigger(Enum):
    FRAMES_ADDED = auto()
    FRAMES_CHANGED = auto()
    """Frames were moved or deleted."""
    REDETECT = auto()
    """Every place that the user has not stated is decided again."""
    BOUNDARIES_EDITED = auto()
    """Corrections changed. Only the segments that they change are decided again."""
    PLACES_EDITED = auto()
    """Corrections changed. The recent segments are decided again with what they teach."""

    @property
    def changes_frames(self) -> bool:
        return self not in (Trigger.BOUNDARIES_EDITED, Trigger.PLACES_EDITED)


class Scope(NamedTuple):
    span: Span
    """The segments that start in this span are rebuilt."""
    run_spans: list[Span]
    """The parts of `span` that detector runs cover."""


class Restoration(NamedTuple):
    """Earlier decisions of the place model, which an undo puts back."""

    places: Mapping[tuple[str, float], SegmentPlace]
    """By the timeline and the start of their segment."""
    horizon: float
    """Segments that start after this time are newer than `places`, and are decided again."""


def merge_nearby_spans(spans: Iterable[Span]) -> list[Span]:
    """Merge the spans that one detector run could bridge."""
    merged: list[Span] = []
    for span in sorted(spans):
        is_same_timeline = merged and merged[-1].timeline == span.timeline
        if is_same_timeline and span.start - merged[-1].end <= MAX_BRIDGED_GAP_SECONDS:
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, span.end))
        else:
            merged.append(span)
    return merged
