"""The misses and false boundaries of one recording."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from roomtone.analysis.label import Label
from roomtone.analysis.matching import match_boundaries
from roomtone.analysis.segment import Boundary


@dataclass(frozen=True)
class BoundaryError:
    """The field names are the keys of the output of `evaluate --errors`."""

    kind: Literal["miss", "false"]
    offset: float
    nearest: float | None
    """The offset of the nearest detected boundary for a miss, and otherwise of a true one."""
    label: str | None
    """The name of the label that starts at `offset` or contains it."""
    score: float | None


def list_boundary_errors(
    true_times: Sequence[float],
    boundaries: Sequence[Boundary],
    labels: Sequence[Label],
    tolerance: float,
) -> list[BoundaryError]:
    """Return the unmatched `true_times` and `boundaries`. All arguments are in time order."""
    detected_times = [boundary.offset for boundary in boundaries]
    matching = match_boundaries(true_times, detected_times, tolerance)
    matched_indexes = set(matching.values())
    errors = [
        BoundaryError(
            "miss", time, _find_nearest(detected_times, time), _find_name(labels, time), None
        )
        for index, time in enumerate(true_times)
        if index not in matching
    ]
    errors += (
        BoundaryError(
            "false",
            time,
            _find_nearest(true_times, time),
            _find_name(labels, time),
            boundaries[index].score,
        )
        for index, time in enumerate(detected_times)
        if index not in matched_indexes
    )
    return sorted(errors, key=lambda error: error.offset)


def _find_nearest(times: Sequence[float], offset: float) -> float | None:
    return min(times, key=lambda time: abs(time - offset), default=None)


def _find_name(labels: Sequence[Label], offset: float) -> str | None:
    for label in reversed(labels):
        if label.start == offset or label.start < offset < label.end:
            return label.name or None
    return None
