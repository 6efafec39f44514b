"""Terms of the BIC test for a change in a sequence of rows (Chen & Gopalakrishnan 1998).

ΔBIC, in nats, is a log-likelihood gain minus the penalty. A positive value favours a change.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

Float64Array = NDArray[np.float64]

# Keeps the scatter matrix invertible for constant input, such as a muted microphone.
_RIDGE = 1e-6


def compute_bic_penalty(parameter_count: float, row_count: float) -> float:
    """Return the penalty, in nats, for fitting `parameter_count` more parameters."""
    return parameter_count * math.log(row_count) / 2


def compute_mean_shift_gain(features: ArrayLike, min_rows: int) -> Float64Array:
    """Return the log-likelihood gain n (ln|S| - ln|W|) / 2 of a mean shift at each split.

    `features` has shape (n, d). S is its covariance, and W the pooled covariance of the two parts
    around their own means. Entry i is for a second part that starts at row `min_rows + i`. The
    result is empty if n < 2 * `min_rows`.
    """
    rows = np.asarray(features, np.float64)
    n = len(rows)
    splits = np.arange(min_rows, n - min_rows + 1)
    if not len(splits):
        return np.empty(0)
    rows = rows - rows.mean(0)
    scatter = rows.T @ rows
    # W is a rank-one update of S, so |W| / |S| needs no determinant.
    prefix_sums = rows.cumsum(0)[splits[0] - 1 : splits[-1]]
    # The gain is scale-invariant, so the ridge is relative to each column's variance.
    variances = scatter.diagonal()
    scatter += np.diag(_RIDGE * np.where(variances > 0, variances, n))
    explained_fraction = (
        np.vecdot(prefix_sums @ np.linalg.inv(scatter), prefix_sums) * n / (splits * (n - splits))
    )
    gain: Float64Array = -n / 2 * np.log1p(-explained_fraction)
    return gain
