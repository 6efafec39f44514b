"""Beam search over the partitions of a stream into episodes, each scored by its BIC.

An episode is modelled as a slowly drifting mean with heavy-tailed noise. A Kalman filter
predicts each row from the episode so far, and the cost of a row is its negative log-likelihood:

    d/2 * (t * ln(1 + r / (t * s)) + ln s)

where r is the whitened squared residual, s the predicted variance and t `_TAIL_PARAMETER`. Each
boundary adds the BIC penalty. This is optimal partitioning (Jackson et al. 2005), pruned to a beam.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from roomtone.detection.bic import Float64Array, compute_bic_penalty

MIN_EPISODE_ROWS = 3
_BEAM_WIDTH = 12
# A low value limits both the cost of an outlier row and its effect on the mean.
_TAIL_PARAMETER = 2.0
_DRIFT_VARIANCE = 0.005  # Process noise per row, as a fraction of the observation noise variance.
# The n of the BIC. Fixed, so that the penalty does not grow with the episode's length.
_BIC_SAMPLE_SIZE = 60


@dataclass(slots=True)
class BeamSearch:
    """Candidate partitions of the same rows. A slot is an index into each array and list."""

    means: Float64Array
    """The mean of each candidate's last episode, shape (`_BEAM_WIDTH`, d)."""
    variances: Float64Array
    """The variance of each mean, as a fraction of the observation noise variance."""
    costs: Float64Array
    """Cumulative costs in nats. Infinite for a free slot."""
    boundary_times: list[list[float]]
    """The times of each candidate's uncommitted boundaries."""
    boundary_scores: list[list[float]]
    """For each boundary, its maximum cost advantage over the candidate in `reference_slot`."""
    immature_slots: list[int]
    """Slots whose last episode has fewer than `MIN_EPISODE_ROWS` rows, oldest first."""
    best_slot: int = 0
    reference_slot: int = 0
    """The slot that was best before the last boundary of `best_slot` was detected."""
    row_count: int = 1

    @classmethod
    def from_row(cls, row: Float64Array) -> Self:
        costs = np.full(_BEAM_WIDTH, np.inf)
        costs[0] = 0
        boundary_times: list[list[float]] = [[] for _ in range(_BEAM_WIDTH)]
        return cls(
            np.tile(row, (_BEAM_WIDTH, 1)),
            np.ones(_BEAM_WIDTH),
            costs,
            boundary_times,
            boundary_times.copy(),
            [],
        )

    @property
    def best_boundary_times(self) -> list[float]:
        return self.boundary_times[self.best_slot]

    @property
    def best_scores(self) -> list[float]:
        return self.boundary_scores[self.best_slot]

    def add_row(
        self,
        row_start: float,
        row: Float64Array,
        whitener: Float64Array,
        penalty: float,
        evidence: float,
    ) -> None:
        """Add the cost of `row`, shape (d,), to each candidate, and branch at `row_start`.

        The new candidate is the best one with a boundary before `row`. It replaces the worst.
        The candidate that `row` makes mature has its cost reduced by `evidence`, in nats.
        """
        # A boundary adds d + 1 parameters: a mean and its own position.
        boundary_cost = self.costs[self.best_slot] + penalty * compute_bic_penalty(
            len(row) + 1, _BIC_SAMPLE_SIZE
        )
        self._update_filters(row, whitener)
        if evidence and len(self.immature_slots) == MIN_EPISODE_ROWS - 1:
            self.costs[self.immature_slots[0]] -= evidence
        costs = self.costs.tolist()
        mature_slots = [slot for slot in range(_BEAM_WIDTH) if slot not in self.immature_slots]
        if self.row_count >= MIN_EPISODE_ROWS:
            worst_slot = max(
                set(mature_slots) - {self.best_slot, self.reference_slot}, key=costs.__getitem__
            )
            self.means[worst_slot], self.variances[worst_slot], self.costs[worst_slot] = (
                row,
                1,
                boundary_cost,
            )
            self.boundary_times[worst_slot] = [*self.best_boundary_times, row_start]
            self.boundary_scores[worst_slot] = [*self.best_scores, 0.0]
            self.immature_slots.append(worst_slot)
            mature_slots.remove(worst_slot)
        if len(self.immature_slots) == MIN_EPISODE_ROWS:
            mature_slots.append(self.immature_slots.pop(0))
        self.row_count += 1
        self._set_best_slot(min(mature_slots, key=costs.__getitem__), costs)

    def commit_first_boundary(self) -> None:
        """Finalize the best candidate's first boundary, and free the slots that lack it."""
        first_boundary = self.best_boundary_times[:1]
        for slot, times in enumerate(self.boundary_times):
            if times[:1] != first_boundary:
                self.costs[slot] = np.inf
            self.boundary_times[slot] = times[1:]
            self.boundary_scores[slot] = self.boundary_scores[slot][1:]

    def revert_last_segment(self) -> None:
        """Remove the best candidate's last two boundaries, and free all other slots."""
        best_slot = self.reference_slot = self.best_slot
        self.costs[np.arange(_BEAM_WIDTH) != best_slot] = np.inf
        self.boundary_times[best_slot] = self.best_boundary_times[:-2]
        self.boundary_scores[best_slot] = self.best_scores[:-2]

    def _update_filters(self, row: Float64Array, whitener: Float64Array) -> None:
        residuals = row - self.means
        whitened = residuals @ whitener
        prior_variance = self.variances + _DRIFT_VARIANCE
        predicted_variance = 1 + prior_variance
        scaled_innovation = 1 + np.vecdot(whitened, whitened) / (
            _TAIL_PARAMETER * predicted_variance
        )
        self.costs += len(row) / 2 * np.log(scaled_innovation**_TAIL_PARAMETER * predicted_variance)
        gain = prior_variance / (scaled_innovation + prior_variance)
        self.means += gain[:, None] * residuals
        self.variances = gain * scaled_innovation

    def _set_best_slot(self, best_slot: int, costs: list[float]) -> None:
        # Keep `reference_slot` if the boundary count is unchanged: the boundary only moved.
        if (
            len(self.boundary_times[best_slot]) != len(self.best_boundary_times)
            or best_slot == self.reference_slot
        ):
            self.reference_slot = self.best_slot
        self.best_slot = best_slot
        if (scores := self.best_scores) and costs[self.reference_slot] < np.inf:
            scores[-1] = max(scores[-1], costs[self.reference_slot] - costs[best_slot])
