"""Why the pipeline runs, and over which part of a timeline."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from roomtone.detection.gaps import MAX_BRIDGED_GAP_SECONDS
from roomtone.storage.timelines import Span

MATCH_TOLERANCE_SECONDS = 90
"""A boundary detected again within this distance keeps its id and its corrections."""


class Trigger(Enum):
    FRAMES_ADDED = auto()
    FRAMES_CHANGED = auto()
    """Frames were moved or deleted, or the detector's penalty changed."""
    EDITED = auto()
    """Corrections or stays changed, and no frame did."""


class Scope(NamedTuple):
    span: Span
    """The segments that start in this span are rebuilt."""
    run_spans: list[Span]
    """The parts of `span` that detector runs cover."""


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
