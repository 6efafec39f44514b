"""The review queue: the spans whose statements would most improve the place model."""

import json
import sqlite3
from collections import Counter
from dataclasses import dataclass
from datetime import tzinfo

from roomtone.common.times import format_iso
from roomtone.storage.places import get_place_names
from roomtone.storage.records import LOW_CONFIDENCE, JsonObject
from roomtone.storage.segments import SegmentRow, list_recent_unstated_segments
from roomtone.storage.sound_spans import list_spans_by_id
from roomtone.storage.stated_spans import list_atypical_spans
from roomtone.storage.timelines import SOURCE_TIMELINE_PREFIX, Span
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY

DEFAULT_QUESTION_COUNT = 5
_CANDIDATE_EPISODE_COUNT = 300
_MIN_MINUTES = 5
_MAX_COUNTED_MINUTES = 240
_HALF_LIFE_SECONDS = 2 * SECONDS_PER_DAY  # The user remembers recent days best.


@dataclass(frozen=True, slots=True)
class Question:
    """Answer with `AssignSpan(span, place)`, or with `RejectPlace(span, suggested_id)`."""

    span: Span
    place_id: int
    """The place that the span has now."""
    suggested_id: int | None
    """The likeliest named place, if any is plausible. It is `place_id` if that has a name."""
    suggested: str | None
    alternatives: tuple[str, ...]
    confidence: float | None

    def to_dict(self, timezone: tzinfo | None) -> JsonObject:
        return {
            "start": format_iso(self.span.start, timezone),
            "end": format_iso(self.span.end, timezone),
            "seconds": round(self.span.end - self.span.start),
            "source": self.span.timeline.removeprefix(SOURCE_TIMELINE_PREFIX),
            "place_id": self.place_id,
            "suggested": self.suggested,
            "alternatives": list(self.alternatives),
            "confidence": self.confidence,
        }


def list_questions(db: sqlite3.Connection, count: int = DEFAULT_QUESTION_COUNT) -> list[Question]:
    """Return up to `count` recent, long and uncertain spans, the most useful first."""
    names = get_place_names(db)
    rows = [
        row
        for row in list_recent_unstated_segments(db, _CANDIDATE_EPISODE_COUNT)
        if row.end - row.start >= 60 * _MIN_MINUTES
        and (row.place_id not in names or (row.confidence or 0) < LOW_CONFIDENCE)
    ]
    latest_end = max((row.end for row in rows), default=0)
    asked_counts: Counter[int | None] = Counter()

    def estimate_gain(row: SegmentRow) -> float:
        """Return the expected wrong minutes, discounted by age and by repeats of the place."""
        minutes = min((row.end - row.start) / 60, _MAX_COUNTED_MINUTES)
        error_probability = 1 - (row.confidence or 0) if row.place_id in names else 1
        repeat_factor = 0.6 if row.place_id in names else 0.1
        age = (latest_end - row.end) / _HALF_LIFE_SECONDS
        return float(
            minutes * error_probability * 0.5**age * repeat_factor ** asked_counts[row.place_id]
        )

    questions: list[Question] = []
    while rows and len(questions) < count:
        rows.remove(row := max(rows, key=estimate_gain))
        asked_counts[row.place_id] += 1
        ranked_ids = [row.place_id, *json.loads(row.candidates)]
        named_ids = [place_id for place_id in dict.fromkeys(ranked_ids) if place_id in names]
        suggested_id = next(iter(named_ids), None)
        questions.append(
            Question(
                row.span,
                row.place_id or 0,
                suggested_id,
                names[suggested_id] if suggested_id else None,
                tuple(names[place_id] for place_id in named_ids[1:]),
                row.confidence,
            )
        )
    return questions


def list_atypical_questions(db: sqlite3.Connection, count: int) -> list[Question]:
    """Return the longest stated span of each sound of a named place, other than its main sound."""
    names, pairs = get_place_names(db), list_atypical_spans(db)[:count]
    rows = {row.id: row for row in list_spans_by_id(db, (span_id for span_id, _ in pairs))}
    return [
        Question(rows[span_id].span, place_id, place_id, names[place_id], (), 1)
        for span_id, place_id in pairs
    ]
