"""The records that queries return. `to_dict` gives the public JSON and CSV fields."""

import re
from dataclasses import dataclass, fields
from datetime import UTC, tzinfo
from typing import Any

from roomtone.common.times import format_iso
from roomtone.storage.timelines import Span

LOW_CONFIDENCE = 0.8
"""A place with a confidence below this is highlighted, and may be queued for review."""

type JsonObject = dict[str, str | float | list[str] | None]


def is_guessed_name(place: str | None, confidence: float | None) -> bool:
    """Return whether the label `place` is a name that the user has not stated for this time."""
    if place is None or confidence is None or confidence == 1:
        return False
    return not re.fullmatch(r"place [0-9]+", place)


def mark_guess(place: str | None, confidence: float | None) -> str | None:
    """Return the label `place` as people read it: `Home?` if it is a guess."""
    return f"{place}?" if is_guessed_name(place, confidence) else place


@dataclass(frozen=True, slots=True)
class _TimelineRecord:
    id: int
    source: str
    timeline: str
    dated: bool
    start: float
    """Unix time if `dated`; otherwise seconds from the start of the file."""
    file: str | None
    """The path of the upload that contains `start`; None for a microphone."""
    offset: float
    """Seconds from the start of that recording."""
    revision: int
    date_doubt: str
    """Why the date may be wrong; empty if it is reliable."""

    def _format_time(self, timestamp: float, timezone: tzinfo | None) -> str | None:
        return format_iso(timestamp, timezone) if self.dated else None

    def _get_location_fields(self) -> JsonObject:
        offset = round(self.offset, 1) if self.file else None
        return {
            "source": self.source,
            "file": self.file,
            "offset": offset,
            "id": self.id,
            "date_doubt": self.date_doubt or None,
        }


@dataclass(frozen=True, slots=True)
class Boundary(_TimelineRecord):
    state: str
    score: float | None
    """ΔBIC in nats; None for a boundary that the user added."""
    previous_place: str | None
    previous_seconds: float | None
    """The length of the episode that ends at this boundary."""
    next_place: str | None
    previous_confidence: float | None
    next_confidence: float | None

    def to_dict(self, timezone: tzinfo | None) -> JsonObject:
        return {
            "time": self._format_time(self.start, timezone),
            "state": self.state,
            "score": None if self.score is None else round(self.score, 2),
            "left": self.previous_place,
            "stayed": None if self.previous_seconds is None else round(self.previous_seconds),
            "entered": self.next_place,
            **self._get_location_fields(),
            "left_confidence": self.previous_confidence,
            "entered_confidence": self.next_confidence,
        }


@dataclass(frozen=True, slots=True)
class Episode(_TimelineRecord):
    end: float
    place: str | None
    """The place's name, or `place N` if it has none."""
    place_id: int | None
    confidence: float | None = None
    """The probability of the place; 1 only if the user stated it."""
    candidate_lines: str | None = None
    speech_seconds: int | None = None
    """None if speech was not measured."""

    @property
    def candidates(self) -> list[str]:
        """The likeliest other named places, best first."""
        return split_lines(self.candidate_lines)

    @property
    def span(self) -> Span:
        return Span(self.timeline, self.start, self.end)

    def to_dict(self, timezone: tzinfo | None) -> JsonObject:
        return {
            "start": self._format_time(self.start, timezone),
            "end": self._format_time(self.end, timezone),
            "seconds": round(self.end - self.start),
            "place": self.place,
            "place_id": self.place_id,
            **self._get_location_fields(),
            "confidence": self.confidence,
            "candidates": self.candidates,
            "speech_seconds": self.speech_seconds,
        }


@dataclass(frozen=True, slots=True)
class Conversation(Episode):
    """A span of speech. It has an episode's fields, so every export format can write it."""

    def to_dict(self, timezone: tzinfo | None) -> JsonObject:
        row = super().to_dict(timezone)
        del row["confidence"], row["candidates"]
        return row | {"offset": round(self.offset, 1), "confidence": self.confidence}


@dataclass(frozen=True, slots=True)
class Place:
    id: int
    label: str
    name: str | None
    visits: int
    seconds: float
    last_seen: float | None
    date_doubt: str | None = None
    """Why `last_seen` may be wrong."""
    candidate_lines: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    suggested_name: str | None = None
    """From an imported waypoint or event."""
    speech_seconds: int = 0
    """The total of the `measured_visits`, those in which speech was measured."""
    measured_visits: int = 0
    keeps_audio: bool = True

    @property
    def candidates(self) -> list[str]:
        """For an unnamed place, the likeliest named ones, best first."""
        return split_lines(self.candidate_lines)

    def to_dict(self, timezone: tzinfo | None) -> JsonObject:
        return {
            "place": self.label,
            "place_id": self.id,
            "named": self.name is not None,
            "visits": self.visits,
            "hours": round(self.seconds / 3600, 2),
            "last_seen": format_iso(self.last_seen, timezone),
            "date_doubt": self.date_doubt or None,
            "candidates": self.candidates,
            "latitude": self.latitude,
            "longitude": self.longitude,
            "suggested_name": self.suggested_name,
            "speech_seconds": self.speech_seconds if self.measured_visits else None,
            "measured_visits": self.measured_visits,
            "keeps_audio": bool(self.keeps_audio),
        }


@dataclass(frozen=True, slots=True)
class Gap:
    source: str
    start: float
    end: float
    cause: str
    date_doubt: str = ""

    def to_dict(self, timezone: tzinfo | None) -> JsonObject:
        return {
            "start": format_iso(self.start, timezone),
            "end": format_iso(self.end, timezone),
            "seconds": round(self.end - self.start),
            "source": self.source,
            "cause": self.cause,
            "date_doubt": self.date_doubt or None,
        }


@dataclass(frozen=True, slots=True)
class Upload:
    path: str
    state: str
    source: str
    start: float | None
    start_from: str
    start_raw: str
    seconds: float
    reason: str
    date_doubt: str = ""
    displaced_from: str = ""
    """The source in which the file overlaps another recording; empty if there is none."""

    def to_dict(self, timezone: tzinfo | None) -> JsonObject:
        overlap = self.displaced_from and (
            f'It overlaps another recording of "{self.displaced_from}", so its source is '
            f'"{self.source}".'
        )
        return {
            "path": self.path,
            "state": self.state,
            "start": format_iso(self.start, timezone),
            "start_from": self.start_from or None,
            "start_raw": self.start_raw or None,
            "seconds": round(self.seconds, 3),
            "reason": " ".join(filter(None, (self.reason, self.date_doubt, overlap))) or None,
            "source": self.source,
            "date_doubt": self.date_doubt or None,
        }


def split_lines(text: str | None) -> list[str]:
    return text.split("\n") if text else []


def list_field_names(record_type: type[Any]) -> list[str]:
    """Return the keys of `record_type.to_dict`, which are the header of a CSV with no rows."""
    return list(record_type(*(0 for _ in fields(record_type))).to_dict(UTC))
