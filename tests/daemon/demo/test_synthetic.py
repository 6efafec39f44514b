from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from roomtone.demo.synthetic import generate_itinerary, synthesize_audio
from roomtone_device.features.frame import SAMPLE_RATE


@given(st.integers(0, 10_000), st.floats(0.01, 24))
def test_itinerary_covers_duration_with_distinct_consecutive_places(seed, hours):
    visits = generate_itinerary(seed, hours)
    assert (visits[0].start, visits[-1].end) == (0, hours * 3600)
    for visit, next_visit in pairwise(visits):
        assert visit.end == next_visit.start
        assert visit.place != next_visit.place
        assert min(visit.end - visit.start, next_visit.end - next_visit.start) >= 300


def test_audio_is_deterministic_unclipped_and_of_itinerary_length():
    visits = generate_itinerary(0, 0.31)
    first, same_seed, other_seed = (
        np.concatenate(list(synthesize_audio(visits, seed))) for seed in (0, 0, 1)
    )
    assert len(first) == 1116 * SAMPLE_RATE
    assert 0.01 < np.abs(first).max() < 1
    assert np.array_equal(first, same_seed)
    assert not np.array_equal(first, other_seed)
