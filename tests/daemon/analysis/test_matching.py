import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from roomtone.analysis.matching import count_matches, match_boundaries


def test_nearest_candidate_is_matched_unless_that_loses_a_pair():
    assert match_boundaries([100], [10, 95, 150], 100) == {0: 1}
    assert match_boundaries([100, 190], [10, 101], 100) == {0: 0, 1: 1}


@given(*[st.lists(st.integers(0, 60), max_size=8)] * 2)
def test_matching_equals_optimal_assignment(true_times, detected_times):
    is_within_tolerance = np.abs(np.subtract.outer(true_times, detected_times)) <= 3
    assert (
        count_matches(true_times, detected_times, 3)
        == is_within_tolerance[linear_sum_assignment(is_within_tolerance, maximize=True)].sum()
    )
