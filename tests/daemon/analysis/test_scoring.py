import pytest

from roomtone.analysis.scoring import Score, compute_sensitivity


def test_score_ratios_and_interpolated_sensitivity():
    strict, worse, loose = Score(1010, 10, 16, 6), Score(1010, 10, 20, 2), Score(1010, 10, 40, 10)
    assert (strict.precision, strict.recall, strict.f1) == (6 / 16, 0.6, 12 / 26)
    assert (strict.false_alarm_rate, strict.false_per_hour) == (0.01, 600 / 1010)
    assert compute_sensitivity([loose, worse, strict]) == pytest.approx(0.8)
    assert compute_sensitivity([strict]) == 0.6
