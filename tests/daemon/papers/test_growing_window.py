import numpy as np
import pytest
import scipy.stats

from roomtone.papers import growing_window
from roomtone.papers.gaussians import whiten_by_differences
from roomtone.papers.growing_window import GrowingWindow
from tests.support.tables import make_gaussian_table


def compute_penalized_log_likelihood(rows):
    """Return the log-likelihood at the shrunk covariance, plus the log of the prior."""
    n, d = rows.shape
    prior_rows = growing_window._PRIOR_ROWS_PER_FEATURE * d
    covariance = (n * np.cov(rows.T, bias=True) + prior_rows * np.eye(d)) / (n + prior_rows)
    divergence = np.linalg.slogdet(covariance)[1] + np.trace(np.linalg.inv(covariance)) - d
    likelihood = scipy.stats.multivariate_normal(rows.mean(0), covariance).logpdf(rows).sum()
    return likelihood - prior_rows * divergence / 2


def compute_reference_delta_bic(rows, split, penalty):
    n, d = rows.shape
    joint, before, after = map(compute_penalized_log_likelihood, (rows, rows[:split], rows[split:]))
    return before + after - joint - penalty * 3 * d / 2 * np.log(n)


def run_reference_growing_window(features, penalty):
    features, min_rows, start = whiten_by_differences(features), growing_window._MIN_SEGMENT_ROWS, 0
    for end in range(len(features) + 1):
        splits = range(min_rows, end - start - min_rows + 1)
        scores = [
            compute_reference_delta_bic(features[start:end], split, penalty) for split in splits
        ]
        if scores and max(scores) > 0 and np.argmax(scores) < len(scores) - 1:
            start += splits[np.argmax(scores)]
            yield 60 * start, 60 * end, max(scores)


def test_growing_window_matches_reference_for_any_penalty_order():
    table = make_gaussian_table((20, 0, 1), (15, 6, 1), (20, 6, 9), d=2)
    search = GrowingWindow(table)
    for penalty in (0.5, 2, 1):
        actual = [
            (boundary.offset, boundary.announced, boundary.score) for boundary in search(penalty)
        ]
        expected = list(run_reference_growing_window(table.values, penalty))
        assert np.array(actual) == pytest.approx(np.array(expected), abs=0.02)
    assert [boundary.offset / 60 for boundary in search(2)] == pytest.approx([20, 35], abs=1)


@pytest.mark.parametrize("d", [21, 42])
def test_episodes_with_fewer_rows_than_features_are_found(d):
    table = make_gaussian_table((30, 0, 1), (5, 4, 1), (8, -4, 1), (60, 1, 1), d=d)
    table.values[:] *= np.random.default_rng(1).uniform(0.1, 10, d)
    boundaries = GrowingWindow(table)(0.5)
    assert [boundary.offset / 60 for boundary in boundaries] == [30, 35, 43]


def test_window_is_bounded_and_gap_is_no_boundary(monkeypatch):
    monkeypatch.setattr(growing_window, "_MAX_WINDOW_ROWS", 40)
    table = make_gaussian_table((150, 0, 1), (30, 9, 1), (30, 0, 1))
    table.times[180:] += 3600
    assert [boundary.offset for boundary in GrowingWindow(table)(3)] == [150 * 60]
