"""A scenario is a string with one letter per minute: see tests/support/streams.py."""

from copy import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomtone.analysis.segment import segment_frames
from roomtone.detection.detector import Detector
from roomtone.detection.events import get_active_boundaries
from roomtone.detection.gaps import MAX_BRIDGED_GAP_SECONDS
from roomtone.detection.observation_models import BandModel, TableModel
from roomtone_device.errors import RoomtoneError
from roomtone_device.features.frame import Frame
from roomtone_device.features.framer import compute_frame
from tests.support.diaries import make_features
from tests.support.streams import SCENARIOS, detect_events, make_frames, make_vectors


def detect_boundary_minutes(frames, penalty=1.0):
    return [
        round(event.time / 60)
        for event in get_active_boundaries(detect_events(frames, Detector(penalty)))
    ]


@pytest.mark.parametrize(
    ("letters", "expected"),
    [
        pytest.param("h" * 700, [], id="stationary background"),
        pytest.param("_" * 700, [], id="digital silence"),
        pytest.param("h" * 20 + "b" + "h" * 20, [], id="one outlier frame"),
        pytest.param("hhhhbbbbpppp", [4, 8], id="short visits from start"),
        pytest.param("h" * 900 + "bbbb" + "p" * 9, [900, 904], id="short visit after long visit"),
        pytest.param("_" * 600 + "h" * 30 + "p" * 30, [600, 630], id="signal after silence"),
    ],
)
def test_boundaries_match_place_changes(letters, expected):
    assert detect_boundary_minutes(make_frames(letters)) == expected


def test_boundary_is_announced_then_confirmed_with_same_id():
    midnight = 1_800_000_000.0
    first, second = detect_events(make_frames("h" * 20 + "b" * 20, start=midnight))
    assert first.state == "provisional"
    assert (first.time - midnight, first.announced - midnight) == (1200, 1380)
    assert second == replace(first, state="confirmed", score=second.score)
    assert second.score > first.score > 0


@pytest.mark.parametrize(
    ("change_db", "length", "expected"),
    [
        pytest.param(15 * (np.arange(21) > 12), 8, [], id="short additive source"),
        pytest.param(-15 * (np.arange(21) > 12), 8, [20, 28], id="a quieter place"),
        pytest.param(15 + 15 * (np.arange(21) > 12), 8, [20, 28], id="a far louder place"),
        pytest.param(15 * (np.arange(21) > 12), 20, [20, 40], id="long additive source"),
    ],
)
def test_only_short_additive_transient_is_withdrawn(change_db, length, expected):
    frames = make_frames("h" * 60)
    for i in range(20, 20 + length):
        frames[i] = replace(frames[i], statistics=frames[i].statistics + change_db)
    events = detect_events(frames)
    assert [event.time / 60 for event in get_active_boundaries(events)] == pytest.approx(
        expected, abs=1
    )
    assert events[-1].state == ("confirmed" if expected else "withdrawn")


def test_higher_penalty_requires_longer_visit():
    frames = make_frames("h" * 20 + "b" * 4 + "h" * 20 + "p" * 60)
    assert detect_boundary_minutes(frames) == [20, 24, 44]
    assert detect_boundary_minutes(frames, penalty=6) == [44]


def test_short_frames_overlaps_and_gaps_give_no_boundary():
    frames = make_frames("h" * 60)
    short_frame = compute_frame(np.zeros(1600, np.float32), 1200)
    overlapping = [replace(frame, start=frame.start - 30) for frame in frames[21:40]]
    late = [
        replace(frame, start=frame.start + MAX_BRIDGED_GAP_SECONDS - 30) for frame in frames[40:]
    ]
    assert not detect_events(
        [*frames[:20], short_frame, *overlapping, *late, replace(short_frame, start=3870)]
    )


def test_change_during_gap_is_located_at_gap_end():
    assert detect_boundary_minutes(make_frames("h" * 10) + make_frames("b" * 10, start=840)) == [14]


@given(SCENARIOS, st.sampled_from([0.1, 0.5, 1, 3]))
def test_event_id_keeps_its_time_and_is_finalized_at_most_once(letters, penalty):
    events = detect_events(make_frames(letters), Detector(penalty))
    for event_id in {event.id for event in events}:
        first, *later = (event for event in events if event.id == event_id)
        assert first.state == "provisional"
        assert first.time < first.announced
        assert first.score >= 0
        assert [event.state for event in later] in ([], ["confirmed"], ["withdrawn"])
        assert all(
            (event.time, event.announced) == (first.time, first.announced) for event in later
        )
    assert all(np.diff([event.time for event in get_active_boundaries(events)]) > 0)


@pytest.mark.parametrize("columns", [1, 2, 26, 200])
def test_table_steps_are_detected_at_any_scale(columns):
    rng = np.random.default_rng(columns)
    noise = rng.normal(size=(120, columns))
    steps = noise + np.repeat([0, 5, 0], 40)[:, None]
    assert detect_boundary_minutes(make_vectors(noise)) == []
    assert detect_boundary_minutes(make_vectors(steps)) == [40, 80]
    rescaled = (steps + 100) * 10 ** rng.uniform(-6, 6, columns)
    assert detect_boundary_minutes(
        make_vectors(np.column_stack([rescaled, np.full(120, 0.1)]))
    ) == [40, 80]


def test_change_is_detected_after_constant_warmup():
    values = np.concatenate([np.zeros((1500, 3)), np.random.default_rng(0).normal(9, 1, (90, 3))])
    assert [
        (event.time / 60, event.state)
        for event in get_active_boundaries(detect_events(make_vectors(values)))
    ] == [(1500, "confirmed")]


def test_explicit_model_gives_same_events_as_default():
    frames = make_frames("h" * 20 + "b" * 20)
    vectors = make_vectors(frame["mean_db"] for frame in frames)
    for observations, model in (frames, BandModel()), (vectors, TableModel()):
        events = detect_events(observations, Detector(model=model))
        assert events
        assert events == detect_events(observations)


def test_observation_of_other_type_is_rejected():
    frames, vectors = make_frames("h"), make_vectors([[1.0]])
    with pytest.raises(TypeError, match="expects a Frame, not a Vector"):
        detect_events(frames + vectors)
    with pytest.raises(TypeError, match="expects a Vector, not a Frame"):
        detect_events(frames, Detector(model=TableModel()))


def test_non_finite_vector_is_rejected():
    with pytest.raises(ValueError, match="not finite"):
        detect_events(make_vectors([[1.0, np.nan]]))


@pytest.mark.parametrize("penalty", [float("nan"), float("inf"), 0, -1])
def test_invalid_penalty_is_rejected(penalty):
    with pytest.raises(RoomtoneError, match="penalty must be a finite number above 0"):
        Detector(penalty)


@pytest.mark.parametrize("stay_minutes", [5, 8])
def test_frequent_moves_between_the_same_places_are_not_learnt_as_noise(stay_minutes):
    cycle = make_features(*((place, stay_minutes) for place in ("Home", "Library", "Office")))
    frames = [Frame.unpack(60 * index, 60, data) for index, data in enumerate(cycle * 20)]
    expected_offsets = [60 * stay_minutes * index for index in range(1, 60)]
    offsets = [boundary.offset for boundary in segment_frames(frames, 1)]
    assert offsets == pytest.approx(expected_offsets, abs=30)
