"""The online BIC detector: observations in, boundary events out. See docs/detector.md."""

from bisect import bisect_left
from dataclasses import replace
from typing import Self

import numpy as np

from roomtone.detection.beam_search import BeamSearch
from roomtone.detection.bic import Float64Array
from roomtone.detection.events import Event, Vector
from roomtone.detection.observation_models import ObservationModel, create_default_model
from roomtone.detection.snapshots import decode_snapshot, encode_snapshot
from roomtone.detection.state import DetectorState, ProvisionalBoundary
from roomtone_device.errors import RoomtoneError
from roomtone_device.features.frame import Frame

_MAX_RECALIBRATION_INTERVAL_ROWS = 60
# Also the maximum length of a transient whose boundaries can still be withdrawn.
_CONFIRMATION_DELAY_ROWS = 10
# A boundary that moves by one row keeps the id and time that were announced.
_SAME_BOUNDARY_TOLERANCE_SECONDS = 90


class Detector:
    """Detects changes of place in one time-ordered stream of frames or of vectors.

    A higher `penalty` gives fewer boundaries. `model` defaults to a `BandModel` if the first
    observation is a `Frame`, and to a `TableModel` if it is a `Vector`. The time of a boundary
    never changes once it is announced.
    """

    def __init__(self, penalty: float = 1.0, model: ObservationModel | None = None) -> None:
        if not 0 < penalty < np.inf:
            raise RoomtoneError(f"penalty must be a finite number above 0, got {penalty}.")
        self.penalty = penalty
        self._model = model
        self._state: DetectorState | None = None

    def push(self, frame: Frame | Vector) -> list[Event]:
        """Process `frame`, and return the boundaries that it announces, confirms or withdraws."""
        model = self._model = self._model or create_default_model(frame)
        row = model.extract_row(frame)
        if row is None:
            return []
        state, row_start = self._state, float(frame.start)
        if state is None:
            whitener = model.estimate_whitener(np.array([row]), None)
            self._state = DetectorState(whitener, BeamSearch.from_row(row), [row], [row_start])
            return []

        _process_row(state, model, row_start, row, self.penalty)
        if not (state.provisional or state.search.best_boundary_times):
            return []
        if _is_last_segment_transient(state, model):
            state.search.revert_last_segment()
        events = _update_provisional(state, model, float(frame.start + frame.seconds))
        if state.row_count <= model.warmup_rows:
            return events
        if events and model.recalibrates_on_change:
            state.recalibration_row_count = 0
        return events + _confirm_boundaries(state)

    def snapshot(self) -> bytes:
        """Serialize the full state, from which `restore` continues with identical events."""
        return encode_snapshot(self.penalty, self._model, self._state)

    @classmethod
    def restore(cls, snapshot: bytes) -> Self:
        """Deserialize `snapshot`. Raise ValueError if another detector version wrote it."""
        penalty, model, state = decode_snapshot(snapshot)
        detector = cls(penalty, model)
        detector._state = state
        return detector


def _process_row(
    state: DetectorState,
    model: ObservationModel,
    row_start: float,
    row: Float64Array,
    penalty: float,
) -> None:
    """Append `row` to the history, recalibrate if that is scheduled, and extend the search."""
    state.rows.append(row)
    state.row_starts.append(row_start)
    del state.rows[: -model.history_rows], state.row_starts[: -model.history_rows]
    state.row_count += 1
    pending_rows = [(row_start, row)]
    if state.row_count >= state.recalibration_row_count:
        interval_rows = min(1 + state.row_count // 8, _MAX_RECALIBRATION_INTERVAL_ROWS)
        state.recalibration_row_count = state.row_count + interval_rows
        # Joining the buffers is several times faster than `np.array` on a long list.
        rows = np.frombuffer(b"".join(map(memoryview, state.rows))).reshape(-1, len(row))
        state.whitener = model.estimate_whitener(rows, state.whitener)
        if state.row_count <= model.warmup_rows:
            # The scale is still converging, so score all rows again with the new whitener.
            state.search = BeamSearch.from_row(state.rows[0])
            pending_rows = list(zip(state.row_starts, state.rows, strict=True))[1:]
    evidence = model.get_boundary_evidence()
    for pending_start, pending_row in pending_rows:
        state.search.add_row(pending_start, pending_row, state.whitener, penalty, evidence)


def _is_last_segment_transient(state: DetectorState, model: ObservationModel) -> bool:
    """Return whether a newly detected boundary and its predecessor enclose a transient."""
    times = state.search.best_boundary_times
    if len(times) < 2 or len(times) <= len(state.provisional) or times[-2] <= state.row_starts[0]:
        return False
    start_index, end_index = (bisect_left(state.row_starts, time) for time in times[-2:])
    return model.is_transient(state.rows, start_index, end_index, state.whitener)


def _update_provisional(state: DetectorState, model: ObservationModel, now: float) -> list[Event]:
    """Match `state.provisional` to the best partition. Return withdrawals, then announcements."""
    search = state.search
    announcements = []
    unmatched, state.provisional = state.provisional, []
    for row_start, score in zip(search.best_boundary_times, search.best_scores, strict=True):
        for boundary in unmatched:
            if abs(boundary.row_start - row_start) <= _SAME_BOUNDARY_TOLERANCE_SECONDS:
                unmatched.remove(boundary)
                break
        else:
            state.last_event_id += 1
            time = model.refine_boundary_time(row_start)
            event = Event(state.last_event_id, "provisional", time, now, score)
            announcements.append(event)
            confirmation_row_count = state.row_count + _CONFIRMATION_DELAY_ROWS
            boundary = ProvisionalBoundary(row_start, confirmation_row_count, event)
        state.provisional.append(boundary)
    return [replace(boundary.event, state="withdrawn") for boundary in unmatched] + announcements


def _confirm_boundaries(state: DetectorState) -> list[Event]:
    """Commit the leading provisional boundaries whose confirmation delay has elapsed."""
    confirmations = []
    while state.provisional and state.provisional[0].confirmation_row_count <= state.row_count:
        event = state.provisional.pop(0).event
        confirmations.append(replace(event, state="confirmed", score=state.search.best_scores[0]))
        state.search.commit_first_boundary()
    return confirmations
