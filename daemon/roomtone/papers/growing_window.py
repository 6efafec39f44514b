"""The growing-window BIC with full covariances, as in Ellis & Lee (2004), section 4.

A maximum-likelihood covariance needs more rows than features, which excludes short episodes. Each
covariance is therefore shrunk toward the recording's within-segment covariance. That target is the
same for every window, so the fits can be cached.
"""

from collections.abc import Iterator
from itertools import accumulate, pairwise

import numpy as np

from roomtone.analysis.segment import Boundary
from roomtone.analysis.tables import FeatureTable
from roomtone.detection.bic import Float64Array, compute_bic_penalty
from roomtone.detection.gaps import split_at_gaps
from roomtone.papers.gaussians import compute_shrunk_costs, whiten_by_differences
from roomtone_device.errors import RoomtoneError
from roomtone_device.features.frame import FRAME_SECONDS

MAX_FEATURES = 128
# The cost of a step grows with the window, so at this length its older half is dropped.
_MAX_WINDOW_ROWS = 1440
_MIN_SEGMENT_ROWS = 3
_PRIOR_ROWS_PER_FEATURE = 4
# A shrunk covariance has far fewer than d (d + 1) / 2 effective parameters. With this count, the
# best penalty is near 1 at both 7 and 21 features.
_PARAMETERS_PER_FEATURE = 3


class GrowingWindow:
    """Segments one table at any number of penalties, caching the Gaussian fits between calls."""

    def __init__(self, table: FeatureTable) -> None:
        if len(table.names) > MAX_FEATURES:
            raise RoomtoneError(
                f"The growing window takes at most {MAX_FEATURES} features, not "
                f"{len(table.names)}. Keep a few principal components, as in bark21.mean_db:3."
            )
        table = table.downsample_to_minutes()
        self._offsets: list[float] = (table.times - table.start).tolist()
        run_lengths = (len(list(run)) for _, run in split_at_gaps(table.iter_vectors()))
        self._runs = list(pairwise(accumulate(run_lengths, initial=0)))
        self._rows = whiten_by_differences(table.values)
        self._suffix_cost_cache: dict[int, Float64Array] = {}
        self._prior_rows = _PRIOR_ROWS_PER_FEATURE * len(table.names)

    def __call__(self, penalty: float) -> list[Boundary]:
        return [boundary for run in self._runs for boundary in self._search_run(*run, penalty)]

    def _search_run(self, start: int, stop: int, penalty: float) -> Iterator[Boundary]:
        """Yield the boundaries in the gap-free rows from index `start` to `stop`."""
        min_rows, parameter_count = _MIN_SEGMENT_ROWS, _PARAMETERS_PER_FEATURE * self._rows.shape[1]
        end = start + 2 * min_rows
        left_costs: list[float] = []  # Entry i is the cost of the window's first min_rows + i rows.
        while end <= stop:
            n = end - start
            for left_end in range(start + min_rows + len(left_costs), end + 1):
                left_costs.append(self._get_suffix_costs(left_end, left_end - start)[-1])
            split_count = n - 2 * min_rows + 1
            gains = (
                left_costs[-1]
                - self._get_suffix_costs(end, n)[split_count - 1 :: -1]
                - left_costs[:split_count]
            )
            best_index = int(gains.argmax())
            score = float(gains[best_index]) - penalty * compute_bic_penalty(parameter_count, n)
            # A maximum at the last split means that the change may be later, so keep growing.
            if score > 0 and best_index < split_count - 1:
                start, left_costs = start + min_rows + best_index, []
                yield Boundary(self._offsets[start], self._offsets[end - 1] + FRAME_SECONDS, score)
            elif n >= _MAX_WINDOW_ROWS:
                start, left_costs = start + n // 2, []
            end = max(end + 1, start + 2 * min_rows)

    def _get_suffix_costs(self, end: int, n: int) -> Float64Array:
        """Return the costs of the last `_MIN_SEGMENT_ROWS` to `n` rows before index `end`."""
        costs = self._suffix_cost_cache.get(end, np.empty(0))
        skip_count = _MIN_SEGMENT_ROWS - 1 + len(costs)
        if skip_count < n:
            rows = self._rows[end - n : end][::-1]
            new_costs = compute_shrunk_costs(rows, self._prior_rows, skip_count)
            costs = self._suffix_cost_cache[end] = np.concatenate([costs, new_costs])
        return costs[: n - _MIN_SEGMENT_ROWS + 1]
