"""The parts of the full-covariance ΔBIC that both papers' searches share."""

import numpy as np

from roomtone.detection.bic import Float64Array, compute_bic_penalty

_RIDGE = 1e-6  # A fraction of each column's variance. Avoids ln 0 for a constant column.
_MAX_GRAM_ROWS_PER_FEATURE = 8  # With more rows, a d × d factor for each prefix is cheaper.
_OUTLIER_RATIO = 4  # The limit of a squared row difference, as a multiple of the median.


def standardize_columns(rows: Float64Array) -> Float64Array:
    """Return `rows` at zero mean and unit variance. ΔBIC is invariant to this, `_RIDGE` is not."""
    deviation = rows.std(0)
    is_varying = deviation > 1e-12 * np.abs(rows).max(0)  # A smaller deviation is rounding error.
    scaled: Float64Array = (rows - rows.mean(0)) / np.where(is_varying, deviation, np.inf)
    return scaled


def whiten_by_differences(rows: Float64Array) -> Float64Array:
    """Return `rows`, shape (n, d), in a basis where the within-segment covariance is about I.

    It is estimated from the differences of adjacent rows. The largest may span a boundary, and are
    down-weighted.
    """
    rows = standardize_columns(rows)
    n, d = rows.shape
    differences = np.diff(rows, axis=0)
    squared_norms = np.square(differences).sum(1, keepdims=True)
    if n > 1 and (limit := _OUTLIER_RATIO * np.median(squared_norms)):
        differences *= np.sqrt(limit / np.maximum(squared_norms, limit))
    covariance = differences.T @ differences / (2 * n)
    # Shrink toward the diagonal, because the correlations are unreliable unless n > d.
    shrinkage = d / (d + n)
    covariance = (1 - shrinkage) * covariance + np.diag(shrinkage * covariance.diagonal() + _RIDGE)
    return np.asarray(np.linalg.solve(np.linalg.cholesky(covariance), rows.T).T, np.float64)


def compute_prefix_costs(rows: Float64Array) -> Float64Array:
    """Return n ln|S| / 2 of the first n `rows` and d columns, at [n - 1, d - 1].

    S is the maximum-likelihood covariance. The gain of a split is the cost of all rows minus the
    costs of its two parts.
    """
    row_counts = np.arange(1.0, len(rows) + 1)[:, None]
    diagonals = _factor_scatters(_compute_residuals(rows), _RIDGE * row_counts, 0)
    # A Cholesky factor contains the factors of all leading blocks, which gives every d at once.
    costs: Float64Array = row_counts * np.log(diagonals / np.sqrt(row_counts)).cumsum(1)
    return costs


def compute_shrunk_costs(rows: Float64Array, prior_rows: float, skip_count: int) -> Float64Array:
    """Return (n + k) ln|S| / 2 of the first n `rows`, for each n above `skip_count`.

    S is (scatter + k I) / (n + k), for k = `prior_rows`. Up to a term linear in n, the cost is the
    minimum of the negative log-likelihood plus k times the divergence from the identity.
    """
    n, d = rows.shape
    residuals = _compute_residuals(rows)
    if n <= _MAX_GRAM_ROWS_PER_FEATURE * d:
        # |k I + RᵀR| = kᵈ |I + R Rᵀ / k|, and one factor of the latter serves every prefix.
        factor = np.linalg.cholesky(np.eye(n) + residuals @ residuals.T / prior_rows)
        log_roots = np.log(factor.diagonal()).cumsum()[skip_count:] + d * np.log(prior_rows) / 2
    else:
        log_roots = np.log(_factor_scatters(residuals, prior_rows, skip_count)).sum(1)
    weights = np.arange(skip_count + 1, n + 1) + prior_rows
    costs: Float64Array = weights * (log_roots - d * np.log(weights) / 2)
    return costs


def _compute_residuals(rows: Float64Array) -> Float64Array:
    """Return R such that the scatter of each prefix of `rows` is that prefix's RᵀR (Welford)."""
    row_counts = np.arange(1, len(rows) + 1)[:, None]
    scales = np.sqrt(row_counts / np.maximum(row_counts - 1, 1))
    residuals: Float64Array = (rows - rows.cumsum(0) / row_counts) * scales
    return residuals


def _factor_scatters(
    residuals: Float64Array, ridge: float | Float64Array, skip_count: int
) -> Float64Array:
    """Return the Cholesky diagonal of scatter + `ridge` I for each prefix above `skip_count`."""
    d = residuals.shape[1]
    skipped_residuals, residuals = residuals[:skip_count], residuals[skip_count:]
    scatter = residuals[:, :, None] * residuals[:, None]
    scatter[0] += skipped_residuals.T @ skipped_residuals
    scatter.cumsum(0, out=scatter)
    scatter[:, range(d), range(d)] += ridge
    return np.asarray(np.linalg.cholesky(scatter).diagonal(axis1=1, axis2=2), np.float64)


def compute_covariance_penalty(d: int, n: int) -> float:
    """Return the BIC penalty d (d + 3) / 4 · ln n for a second mean and covariance."""
    return compute_bic_penalty(d * (d + 3) / 2, n)
