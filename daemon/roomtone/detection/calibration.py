"""Estimation of the within-place covariance from a stream's recent rows.

Each estimator takes rows of shape (n, d) and returns a (d, d) whitener W. For the difference e
between two rows of one place, |e @ W|² is rarely much above 1, for any units and any d.
"""

import numpy as np

from roomtone.detection.bic import Float64Array
from roomtone.detection.priors import DCT_BASIS, DCT_DEVIATION_DB
from roomtone_device.features.frame import BAND_COUNT

_PRIOR_COVARIANCE = DCT_BASIS * DCT_DEVIATION_DB**2 @ DCT_BASIS.T
_PRIOR_SAMPLE_SIZE = 200  # The weight of the prior, in row differences.
# This fraction of the prior is always added, because looped or silent audio has zero variance.
_PRIOR_FLOOR = 0.3
# Row differences with a larger whitened squared norm are mostly changes of place, and are
# down-weighted.
_OUTLIER_SQUARED_NORM = 8
# An outlier this many times larger than both its neighbours is a step, and is left out. Otherwise
# frequent moves between the same places would gradually be learnt as noise.
_MIN_STEP_RATIO = 4

# Adjacent rows share transient events, so a lag of 1 underestimates the noise.
_DIFFERENCE_LAG_ROWS = 2
_TABLE_RIDGE = 0.02
_VARIANCE_RATIO_EXPONENT = 0.4  # At 0, a direction's weight depends only on its noise variance.
_WITHIN_PLACE_FRACTION = 0.5
# Limits total variance / difference variance, so that the largest change does not mask others.
_MAX_VARIANCE_RATIO = 4


def estimate_band_whitener(rows: Float64Array, previous: Float64Array | None) -> Float64Array:
    """Return a whitener for band levels in dB, from the prior and the differences of `rows`.

    `previous` is the preceding estimate, if any, which is used to down-weight outliers.
    """
    differences = np.diff(rows, axis=0)
    if previous is not None:
        squared_norms = np.square(differences @ previous).sum(1, keepdims=True)
        differences *= _OUTLIER_SQUARED_NORM / np.maximum(squared_norms, _OUTLIER_SQUARED_NORM)
        padded = np.pad(squared_norms[:, 0], 1)
        step_limits = _MIN_STEP_RATIO * np.maximum(padded[:-2], padded[2:])
        differences[padded[1:-1] > np.maximum(step_limits, _OUTLIER_SQUARED_NORM)] = 0
    scatter = differences.T @ differences + _PRIOR_SAMPLE_SIZE * _PRIOR_COVARIANCE
    covariance = scatter / (len(differences) + _PRIOR_SAMPLE_SIZE)
    return _compute_whitener(BAND_COUNT * (covariance + _PRIOR_FLOOR * _PRIOR_COVARIANCE))


def estimate_table_whitener(rows: Float64Array) -> Float64Array:
    """Return a whitener for `rows` in unknown units, without a prior.

    Each direction is weighted by the ratio of its total variance to its row-to-row noise. The
    within-place variance is taken as a fraction of the total. A constant column has no effect.
    """
    n, d = rows.shape
    shifted = rows - rows[0]
    deviation = np.maximum(shifted.std(0), 1e-30)
    standardized = (shifted - shifted.mean(0)) / deviation
    differences = standardized[_DIFFERENCE_LAG_ROWS:] - standardized[:-_DIFFERENCE_LAG_ROWS]
    noise_covariance = differences.T @ differences / (2 * n)
    # Shrink toward the diagonal, because correlations are unreliable unless n > d.
    shrinkage = d / (d + 4 * n)
    axes = _compute_whitener(
        (1 - shrinkage) * noise_covariance
        + np.diag(shrinkage * noise_covariance.diagonal() + _TABLE_RIDGE)
    )
    variance_ratios, eigenvectors = np.linalg.eigh(
        axes.T @ (standardized.T @ standardized / n) @ axes
    )
    axes = axes @ eigenvectors * (1 + variance_ratios) ** _VARIANCE_RATIO_EXPONENT

    total_variance, difference_variance = (
        np.square(part @ axes).sum() / n for part in (standardized, differences)
    )
    within_place_variance = _WITHIN_PLACE_FRACTION * (
        min(total_variance, _MAX_VARIANCE_RATIO * difference_variance) + difference_variance
    )
    whitener: Float64Array = axes / deviation[:, None] / np.sqrt(within_place_variance or 1)
    return whitener


def _compute_whitener(covariance: Float64Array) -> Float64Array:
    return np.ascontiguousarray(np.linalg.inv(np.linalg.cholesky(covariance)).T, np.float64)
