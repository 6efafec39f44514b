"""What one update of the pipeline has changed so far, for its later steps."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from roomtone.storage.sound_spans import SpanRow
from roomtone.storage.stated_spans import get_stated_time
from roomtone.storage.timelines import Span


@dataclass
class SpanChanges:
    unclustered: dict[str, Span] = field(default_factory=dict)
    """For each timeline, the extent of the sound spans that were added, sampled or deleted."""
    deleted_ids: set[int] = field(default_factory=set)
    unscored_ids: set[int] = field(default_factory=set)
    """The spans whose samples, profile or sound changed, and so whose odds did."""
    unplaced_ids: set[int] = field(default_factory=set)
    """The spans whose number or confidence changed."""
    stale_places: dict[int, float] = field(default_factory=dict)
    """For each stated place, the earliest time at which its stated spans changed."""

    def add_unclustered(self, span: Span) -> None:
        _, start, end = self.unclustered.get(span.timeline, span)
        self.unclustered[span.timeline] = Span(
            span.timeline, min(start, span.start), max(end, span.end)
        )

    def add_stale_places(self, place_ids: Iterable[int], row: SpanRow) -> None:
        time = get_stated_time(row)
        for place_id in place_ids:
            self.stale_places[place_id] = min(self.stale_places.get(place_id, time), time)
