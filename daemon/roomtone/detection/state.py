"""The mutable state of a `Detector`."""

from dataclasses import dataclass, field
from typing import NamedTuple

from roomtone.detection.beam_search import BeamSearch
from roomtone.detection.bic import Float64Array
from roomtone.detection.events import Event


class ProvisionalBoundary(NamedTuple):
    row_start: float
    """The start time of the row before which the boundary was first detected."""
    confirmation_row_count: int
    """The `DetectorState.row_count` from which it can be confirmed."""
    event: Event


@dataclass(slots=True)
class DetectorState:
    """Everything that a detector has derived from the rows so far. Exists from the first row."""

    whitener: Float64Array
    search: BeamSearch
    rows: list[Float64Array]
    """The latest `ObservationModel.history_rows` feature rows."""
    row_starts: list[float]
    """The start time of each of `rows`."""
    row_count: int = 1
    """The number of rows processed, including those no longer in `rows`."""
    recalibration_row_count: int = 2
    """The `row_count` at which the whitener is next estimated."""
    last_event_id: int = 0
    provisional: list[ProvisionalBoundary] = field(default_factory=list)
