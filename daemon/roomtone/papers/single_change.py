"""The second paper's search: locates one change in a short recording from a score trajectory."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from roomtone.analysis.segment import Boundary
from roomtone.analysis.tables import FeatureTable
from roomtone.detection.bic import Float64Array, compute_mean_shift_gain
from roomtone.papers.gaussians import (
    compute_covariance_penalty,
    compute_prefix_costs,
    standardize_columns,
)
from roomtone_device.errors import RoomtoneError

METHOD_SYMBOLS = {"delta-bic": "ΔBIC", "glr": "GLR", "hotelling": "T²"}
_MAX_COVARIANCE_ENTRIES = 25_000_000  # Rows times d², which limits each array to 200 MB.
_MIN_SEGMENT_SECONDS = 1
_CLUSTER_RADIUS_SECONDS = 1


@dataclass(frozen=True, eq=False)
class Trajectory:
    offsets: Float64Array
    scores: Float64Array
    change: Boundary | None
    """The split with the highest score, or None if its evidence is not positive."""


def validate_table_size(row_count: int, column_count: int, step_seconds: float) -> None:
    max_rows = _MAX_COVARIANCE_ENTRIES // column_count**2
    if row_count > max_rows:
        raise RoomtoneError(
            f"With {column_count} features, the single-change search takes at most "
            f"{max_rows * step_seconds:.0f} s. Trim the recording around the change, "
            "or use fewer features."
        )


class SplitScorer:
    """Scores every split of one table, on any number of its leading columns."""

    def __init__(self, table: FeatureTable) -> None:
        n, d = table.values.shape
        validate_table_size(n, d, table.step_seconds)
        self._min_rows = max(2 * d, math.ceil(_MIN_SEGMENT_SECONDS / table.step_seconds))
        if n < 2 * self._min_rows:
            raise RoomtoneError(
                f"With {d} features, the search needs "
                f"{2 * self._min_rows * table.step_seconds:.1f} s. "
                "Give a longer recording, or use fewer features."
            )
        self._rows = standardize_columns(table.values)
        splits = np.arange(self._min_rows, n - self._min_rows + 1)
        prefix_cost = compute_prefix_costs(self._rows)
        suffix_cost = compute_prefix_costs(self._rows[::-1])
        self._gains = prefix_cost[-1] - prefix_cost[splits - 1] - suffix_cost[n - splits - 1]
        self._offsets = table.times[splits] - table.start
        self._duration_seconds = float(table.times[-1] + table.step_seconds - table.start)

    def compute_trajectory(self, method: str, d: int, penalty: float = 1.0) -> Trajectory:
        """Score each split on the first `d` columns. `method` is a key of `METHOD_SYMBOLS`.

        The log GLR is ΔBIC without the penalty, so it reports a change in any non-constant input.
        T² tests only for a mean shift, and its peak is accepted if ΔBIC is positive there.
        """
        n, gains = len(self._rows), self._gains[:, d - 1]
        evidence = gains if method == "glr" else gains - penalty * compute_covariance_penalty(d, n)
        scores = evidence
        if method == "hotelling":
            # With a shared covariance, the likelihood ratio is (1 + T² / (n - 2)) ** (n / 2).
            scores = (n - 2) * np.expm1(
                2 / n * compute_mean_shift_gain(self._rows[:, :d], self._min_rows)
            )
        best_index = scores.argmax()
        change = Boundary(
            float(self._offsets[best_index]), self._duration_seconds, float(scores[best_index])
        )
        return Trajectory(self._offsets, scores, change if evidence[best_index] > 1e-3 else None)


def fuse_changes(changes: Iterable[Boundary | None]) -> Boundary | None:
    """Return the median of the largest cluster of `changes`. The summed score breaks ties."""
    detected = [change for change in changes if change]
    if not detected:
        return None
    clusters = (
        [other for other in detected if abs(other.offset - center) <= _CLUSTER_RADIUS_SECONDS]
        for center in (change.offset for change in detected)
    )
    cluster = max(
        clusters, key=lambda cluster: (len(cluster), sum(change.score for change in cluster))
    )
    strongest = max(cluster, key=lambda change: change.score)
    return replace(strongest, offset=float(np.median([change.offset for change in cluster])))


def interleave_columns(tables: Sequence[FeatureTable], d: int) -> FeatureTable:
    """Return `d` joint features: column 0 of each of `tables`, then column 1, and so on."""
    names = [
        name for names in zip(*(table.names for table in tables), strict=True) for name in names
    ]
    values = np.stack([table.values for table in tables], axis=2).reshape(-1, len(names))
    return FeatureTable(tables[0].times, names[:d], values[:, :d])
