"""The detector's table input (`Vector`) and its output (`Event`)."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

BoundaryState = Literal["provisional", "confirmed", "withdrawn"]


@dataclass(frozen=True, slots=True, eq=False)
class Vector:
    """One row of a feature table with about one row per minute. Accepted instead of a frame."""

    start: float
    seconds: float
    values: NDArray[np.floating]


@dataclass(frozen=True, slots=True)
class Event:
    """A state change of one boundary. A later event with the same `id` supersedes it."""

    id: int
    state: BoundaryState
    time: float
    """The boundary's position in seconds, on the same time axis as the frames."""
    announced: float
    """The end time of the frame at which this `id` was first reported."""
    score: float
    """ΔBIC in nats: the log-likelihood gain minus the penalty."""


def get_active_boundaries(events: Iterable[Event]) -> list[Event]:
    """Return the latest event of each boundary that is not withdrawn, in time order."""
    latest = {event.id: event for event in events}
    return sorted(
        (event for event in latest.values() if event.state != "withdrawn"),
        key=lambda event: event.time,
    )
