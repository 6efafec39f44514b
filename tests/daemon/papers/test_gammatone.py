import numpy as np
import pytest
import scipy.linalg
import scipy.signal

from roomtone.papers.gammatone import apply_gammatone_filter, compute_center_frequencies

SAMPLE_RATE = 16_000


@pytest.mark.parametrize("center_hz", [50, 1000, 7000])
def test_gammatone_filter_matches_scipy(center_hz):
    actual = apply_gammatone_filter(
        scipy.signal.unit_impulse(4000, dtype=np.float32), center_hz
    ).real
    expected, _ = scipy.signal.gammatone(center_hz, "fir", order=4, numtaps=4000, fs=SAMPLE_RATE)
    assert actual == pytest.approx(expected, abs=1e-3 * expected.max())


def test_center_frequencies_are_equally_spaced_in_erb():
    erbs = 21.4 * np.log10(1 + 0.00437 * compute_center_frequencies(24))
    assert np.diff(erbs) == pytest.approx(np.diff(erbs).mean(), rel=1e-3)
