"""The parts of detection that depend on the input type: band levels or a feature table."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np

from roomtone.detection.beam_search import MIN_EPISODE_ROWS
from roomtone.detection.bic import Float64Array, compute_mean_shift_gain
from roomtone.detection.calibration import estimate_band_whitener, estimate_table_whitener
from roomtone.detection.events import Vector
from roomtone.detection.fingerprint_history import FingerprintHistory
from roomtone.detection.transient_filter import is_additive_transient
from roomtone_device.features.frame import Frame

_MIN_FRAME_SECONDS = 5  # A shorter frame's statistics are too noisy to use.
# Frames buffered for boundary refinement. Few boundaries are detected with a longer delay.
_BUFFERED_FRAME_COUNT = 40
_MAX_REFINEMENT_SECONDS = 60


class ObservationModel(Protocol):
    """Input-specific behaviour of a `Detector`. An instance serves one stream."""

    history_rows: int
    """The number of recent rows from which the whitener is estimated."""
    warmup_rows: int
    """Up to this row count, each recalibration restarts the search and nothing is confirmed."""
    recalibrates_on_change: bool
    """Whether an announced or withdrawn boundary triggers a recalibration after the warm-up."""

    @property
    def buffered_frames(self) -> Sequence[Frame]:
        """The model's state, which is stored in a snapshot."""

    def extract_row(self, observation: Frame | Vector) -> Float64Array | None:
        """Return the feature row, shape (d,), or None if `observation` is to be skipped."""

    def estimate_whitener(self, rows: Float64Array, previous: Float64Array | None) -> Float64Array:
        """Return a (d, d) whitener for `rows`, shape (n, d), given the `previous` one."""

    def is_transient(
        self, rows: Sequence[Float64Array], start_index: int, end_index: int, whitener: Float64Array
    ) -> bool:
        """Return whether `rows[start_index:end_index]` is a transient within one episode."""

    def get_boundary_evidence(self) -> float:
        """Return the evidence, in nats, for the newest boundary that the rows do not hold.

        That boundary lies before the last `MIN_EPISODE_ROWS` rows.
        """

    def refine_boundary_time(self, row_start: float) -> float:
        """Return the time of a boundary detected before the row that starts at `row_start`."""


class BandModel:
    """The model for `Frame`s: background band levels in dB, with a trained prior."""

    history_rows = 480
    warmup_rows = 0
    recalibrates_on_change = False

    def __init__(self, buffered_frames: Iterable[Frame] = ()) -> None:
        self.buffered_frames = deque(buffered_frames, maxlen=_BUFFERED_FRAME_COUNT)
        # Shorter than the buffer, so that a restored model computes the same evidence.
        self._fingerprints = FingerprintHistory(_BUFFERED_FRAME_COUNT - 2 * MIN_EPISODE_ROWS)
        for frame in self.buffered_frames:
            self._fingerprints.append(frame.fingerprint)

    def extract_row(self, observation: Frame | Vector) -> Float64Array | None:
        """Buffer the frame and return its `quiet_db`, unless it is under `_MIN_FRAME_SECONDS`."""
        if not isinstance(observation, Frame):
            raise _make_type_error(observation, Frame)
        if observation.seconds < _MIN_FRAME_SECONDS:
            return None
        self.buffered_frames.append(observation)
        self._fingerprints.append(observation.fingerprint)
        return observation["quiet_db"].astype(np.float64)

    def estimate_whitener(self, rows: Float64Array, previous: Float64Array | None) -> Float64Array:
        return estimate_band_whitener(rows, previous)

    def is_transient(
        self, rows: Sequence[Float64Array], start_index: int, end_index: int, whitener: Float64Array
    ) -> bool:
        before = rows[max(start_index - MIN_EPISODE_ROWS, 0) : start_index]
        during, after = rows[start_index:end_index], rows[end_index:]
        if self._fingerprints.is_background_replaced(len(during), len(after)):
            return False
        return is_additive_transient(np.array(before), np.array(during), np.array(after), whitener)

    def get_boundary_evidence(self) -> float:
        return self._fingerprints.boundary_evidence

    def refine_boundary_time(self, row_start: float) -> float:
        """Return the time near `row_start` at which ΔBIC peaks in the per-second track."""
        frames = list(self.buffered_frames)
        index = next((i for i, frame in enumerate(frames) if frame.start == row_start), 0)
        if not index:
            return row_start
        before, after = frames[:index][-MIN_EPISODE_ROWS:], frames[index:][:MIN_EPISODE_ROWS]
        window = before + after
        times = np.concatenate([frame.start + np.arange(len(frame.track)) for frame in window])
        gain = compute_mean_shift_gain(np.concatenate([frame.track for frame in window]), 1)
        offsets = np.arange(1, len(times)) - sum(len(frame.track) for frame in before)
        gain = np.where(np.abs(offsets) <= _MAX_REFINEMENT_SECONDS, gain, -np.inf)
        return float(times[1 + gain.argmax()])


class TableModel:
    """The model for `Vector`s: columns in unknown units, whose scale comes from the data."""

    # Without a prior, estimating the scale takes a full day of rows.
    history_rows = warmup_rows = 1440
    # After a change, the values may lie outside the range from which the scale was estimated.
    recalibrates_on_change = True
    buffered_frames = ()

    def extract_row(self, observation: Frame | Vector) -> Float64Array:
        if not isinstance(observation, Vector):
            raise _make_type_error(observation, Vector)
        row = np.array(observation.values, np.float64)
        if not np.isfinite(row).all():
            raise ValueError(f"The vector at {observation.start} s has a value that is not finite.")
        return row

    def estimate_whitener(self, rows: Float64Array, previous: Float64Array | None) -> Float64Array:
        return estimate_table_whitener(rows)

    def is_transient(
        self, rows: Sequence[Float64Array], start_index: int, end_index: int, whitener: Float64Array
    ) -> bool:
        """Return False: the additivity test needs levels in dB."""
        return False

    def get_boundary_evidence(self) -> float:
        return 0

    def refine_boundary_time(self, row_start: float) -> float:
        """Return `row_start`: a table has no finer time resolution."""
        return row_start


def create_default_model(observation: Frame | Vector) -> ObservationModel:
    return TableModel() if isinstance(observation, Vector) else BandModel()


def _make_type_error(observation: object, expected_type: type) -> TypeError:
    return TypeError(
        f"This detector expects a {expected_type.__name__}, not a {type(observation).__name__}. "
        "Use a separate Detector for each input type."
    )
