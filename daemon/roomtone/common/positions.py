"""Geographic positions, and searching them by distance."""

import math
from bisect import bisect_left, bisect_right, insort
from typing import NamedTuple

SAME_PLACE_METRES = 100
"""About the error of a phone's position indoors."""
_METRES_PER_DEGREE = 111_195


class Position(NamedTuple):
    """WGS 84 degrees."""

    latitude: float
    longitude: float

    def measure_distance(self, other: Position) -> float:
        """Return metres to `other`, by a flat approximation that holds over a few kilometres."""
        east_degrees = math.remainder(other.longitude - self.longitude, 360)
        east_degrees *= math.cos(math.radians(self.latitude))
        return _METRES_PER_DEGREE * math.hypot(other.latitude - self.latitude, east_degrees)


class PositionIndex[Value]:
    def __init__(self) -> None:
        self._entries: list[tuple[Position, Value]] = []

    def add_value(self, position: Position, value: Value) -> None:
        insort(self._entries, (position, value), key=_get_latitude)

    def find_nearest(self, position: Position) -> Value | None:
        """Return the value nearest to `position`, if it is within `SAME_PLACE_METRES`."""
        margin = SAME_PLACE_METRES / _METRES_PER_DEGREE
        first = bisect_left(self._entries, position.latitude - margin, key=_get_latitude)
        stop = bisect_right(self._entries, position.latitude + margin, key=_get_latitude)
        nearby = [(position.measure_distance(p), value) for p, value in self._entries[first:stop]]
        distance, value = min(nearby, key=lambda pair: pair[0], default=(math.inf, None))
        return value if distance <= SAME_PLACE_METRES else None


def _get_latitude(entry: tuple[Position, object]) -> float:
    return entry[0].latitude
