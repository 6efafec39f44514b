"""Synthetic feature tables, and a reference ΔBIC to check the searches against."""

import numpy as np
import scipy.stats

from roomtone.analysis.tables import FeatureTable


def make_gaussian_table(*spans, d=3, step=60.0, seed=0):
    """Return a table of `d` Gaussian columns. Each of `spans` is (row count, mean, deviation)."""
    rng = np.random.default_rng(seed)
    values = np.vstack([rng.normal(mean, deviation, (n, d)) for n, mean, deviation in spans])
    return FeatureTable(step * np.arange(len(values)), [f"x{i}" for i in range(d)], values)


def compute_reference_delta_bic(features, split, penalty):
    """Return equation 6 of the first paper, with its sign corrected, from the likelihoods."""
    n, d = features.shape
    joint, before, after = (
        scipy.stats.multivariate_normal(part.mean(0), np.cov(part.T, bias=True)).logpdf(part).sum()
        for part in (features, features[:split], features[split:])
    )
    return before + after - joint - penalty / 2 * (d + d * (d + 1) / 2) * np.log(n)
