"""What the readers return, and the limits that they share."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from roomtone.common.positions import Position
from roomtone.storage.stays import Stay

MAX_MEGABYTES = 30
MAX_NESTING_DEPTH = 32
MAX_STAYS = 50_000
_MAX_TIMESTAMP = datetime(2200, 1, 1, tzinfo=UTC).timestamp()


class Fix(NamedTuple):
    time: float
    position: Position


class Waypoint(NamedTuple):
    name: str
    position: Position


@dataclass
class Evidence:
    stays: list[Stay] = field(default_factory=list)
    waypoints: list[Waypoint] = field(default_factory=list)
    series: set[str] = field(default_factory=set)
    """The events that the file defines, even if none of their occurrences is a stay."""
    window_start: float = 0
    """Occurrences before this Unix time were not expanded."""
    skipped_count: int = 0
    """Points with no time or a poor accuracy, and events with no physical location or no time."""


def make_position(latitude: object, longitude: object) -> Position:
    """Return the position, or raise ValueError. Some programs write numbers as strings."""
    with suppress(ValueError):
        position = Position(float(str(latitude)), float(str(longitude)))
        if abs(position.latitude) <= 90 and abs(position.longitude) <= 180:
            return position
    raise ValueError(f"latitude {latitude}, longitude {longitude} is not a position in degrees")


def make_fix(timestamp: float, position: Position) -> Fix:
    if not 0 <= timestamp < _MAX_TIMESTAMP:
        raise ValueError(f"the Unix time {timestamp:.0f} is not between the years 1970 and 2200")
    return Fix(timestamp, position)


def validate_depth(depth: int) -> None:
    if depth > MAX_NESTING_DEPTH:
        raise ValueError(f"it is nested more than {MAX_NESTING_DEPTH} levels deep")
