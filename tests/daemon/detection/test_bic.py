import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from roomtone.detection.bic import compute_mean_shift_gain


@given(st.integers(0, 1000), st.integers(1, 5), st.integers(20, 40), st.integers(1, 12))
def test_gain_equals_likelihood_ratio_at_any_scale(seed, d, n, min_rows):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(n, d)) + (np.arange(n) > 11)[:, None]

    def compute_reference_gain(split):
        split_residuals = np.concatenate(
            [part - part.mean(0) for part in np.split(features, [split])]
        )
        pooled_residuals = features - features.mean(0)
        return (
            n
            / 2
            * np.log(
                np.linalg.det(pooled_residuals.T @ pooled_residuals)
                / np.linalg.det(split_residuals.T @ split_residuals)
            )
        )

    expected = [compute_reference_gain(split) for split in range(min_rows, n - min_rows + 1)]
    scales = 10 ** rng.uniform(-6, 6, d)
    np.testing.assert_allclose(
        compute_mean_shift_gain((features + 50) * scales, min_rows), expected, atol=1e-3
    )


def test_gain_is_zero_for_constant_rows_and_finite_for_noiseless_step():
    assert not compute_mean_shift_gain(np.ones((10, 3)), 2).any()
    gain = compute_mean_shift_gain(np.repeat([[0, 1], [5, 1]], [4, 6], axis=0), 2)
    assert np.isfinite(gain).all()
    assert 2 + gain.argmax() == 4
