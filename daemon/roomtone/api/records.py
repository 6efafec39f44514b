"""The records of a diary. A time is None for a file that has no date."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class DiaryEpisode:
    id: int
    start: datetime | None
    end: datetime | None
    seconds: float
    place: str | None
    place_id: int | None
    confidence: float | None
    source: str
    file: str | None
    offset: float
    """Seconds from the start of the recording."""
    date_doubt: str | None
    """Why the date may be wrong."""


@dataclass(frozen=True, slots=True)
class DiaryBoundary:
    id: int
    time: datetime | None
    state: str
    score: float | None
    left: str | None
    entered: str | None
    source: str
    file: str | None
    offset: float
    date_doubt: str | None


@dataclass(frozen=True, slots=True)
class DiaryPlace:
    place_id: int
    place: str
    named: bool
    visits: int
    seconds: float
    last_seen: datetime | None
    date_doubt: str | None


@dataclass(frozen=True, slots=True)
class DiaryGap:
    start: datetime
    end: datetime
    seconds: float
    source: str
    cause: str
    date_doubt: str | None
