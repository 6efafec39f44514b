import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomtone.detection.places.naming import choose_place, compute_learnt_minutes, select_exemplars

OWN_ID = 99


def test_place_is_guessed_only_if_it_beats_somewhere_new():
    assert choose_place({1: math.log(4)}, OWN_ID, 1) == (1, 0.8, ())
    assert choose_place({1: math.log(0.25)}, OWN_ID, 1) == (OWN_ID, 0.8, (1,))
    assert choose_place({1: math.log(0.05)}, OWN_ID, 1) == (OWN_ID, 0.95, ())
    assert choose_place({1: math.log(3), 2: math.log(6)}, OWN_ID, 1) == (2, 0.6, (1,))


@given(st.dictionaries(st.integers(1, 5), st.floats(-1000, 1000)), st.floats(-1000, 1000))
def test_another_place_can_take_a_span_and_cannot_pass_it_on(log_odds, value):
    before, after = (choose_place(odds, OWN_ID, 1) for odds in (log_odds, log_odds | {6: value}))
    assert after.place_id in (before.place_id, 6)
    assert 0 < after.confidence < 1


@pytest.mark.parametrize(
    ("stated_minutes", "span_minutes", "expected"), [(3, 60, 0), (3, 4, 4), (30, 600, 32)]
)
def test_small_part_of_a_span_is_not_learnt_from(stated_minutes, span_minutes, expected):
    assert compute_learnt_minutes(60 * stated_minutes, 60 * span_minutes) == expected


def test_common_sound_does_not_displace_the_exemplars_of_a_rare_one():
    assert select_exemplars([1] * 500 + [2]) == [*range(8), 500]
