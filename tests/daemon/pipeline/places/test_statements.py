"""Statements and the guesses that follow from them, through the pipeline."""

from copy import replace

import numpy as np
import pytest

from roomtone.operations.edits.apply import apply_edit, undo_edit
from roomtone.operations.edits.assignments import AssignEpisode, AssignSpan, RejectPlace
from roomtone.operations.edits.boundaries import AddBoundary, MoveBoundary, RemoveBoundary
from roomtone.operations.edits.names import MergePlaces, NamePlace
from roomtone.operations.review import list_questions
from roomtone.pipeline.reader import open_reader
from roomtone_device.errors import RoomtoneError
from roomtone_device.features.fingerprint import BIN_COUNT, STEP_DB
from roomtone_device.features.frame import STATISTICS, Frame
from roomtone_device.features.spectrum import hertz_to_bark
from tests.support.diaries import (
    MONDAY,
    make_context,
    make_features,
    make_frame_messages,
    make_upload_messages,
    query_rows,
    store_messages,
)
from tests.support.edits import assign_minutes, get_boundaries, get_episodes, get_visits
from tests.support.in_process import invoke_json, invoke_roomtone

DAY_MINUTES = 1440
MORNING = ("Home", 60), ("Bus", 15), ("Office", 40)


def store_day(data, day_index, *visits):
    origin = MONDAY + 60 * DAY_MINUTES * day_index
    store_messages(data, make_frame_messages(make_features(*visits), f"day-{day_index}", origin))


def get_places(data):
    return [place for place, _ in get_visits(data)]


def apply_filter(message, response_db):
    """Return `message` through a filter with `response_db` at the centres of the Bark bands."""
    frame = Frame.unpack(0, 60, message.features)
    statistics = frame.statistics.copy()
    statistics[[STATISTICS.index("quiet_db"), STATISTICS.index("mean_db")]] += response_db
    barks = hertz_to_bark(40 + 10.0 * np.arange(BIN_COUNT))
    gains_db = np.interp(barks, np.linspace(0, hertz_to_bark(8000), 21), response_db)
    steps = np.frombuffer(message.fingerprint, np.uint8) + np.rint(gains_db / STEP_DB)
    return replace(
        message,
        features=Frame(0, 60, statistics, frame.track).pack(),
        fingerprint=steps.clip(0, 255).astype(np.uint8).tobytes(),
    )


@pytest.mark.parametrize(
    "response_db",
    [
        pytest.param(np.linspace(-3, -40, 21), id="bag"),
        pytest.param(np.full(21, 25.0), id="gain control"),
        pytest.param(np.r_[np.zeros(16), -8, -20, -35, -45, -50], id="narrowband codec"),
    ],
)
def test_recording_conditions_are_not_a_new_place(response_db, data):
    store_day(data, 0, *MORNING)
    later = make_frame_messages(make_features(("Home", 20), *MORNING), "later", MONDAY + 86_400)
    store_messages(data, later[:20] + [apply_filter(m, response_db) for m in later[20:]])
    assert get_places(data) == ["place 1", "place 2", "place 3"] * 2


def test_stated_span_is_exact_and_keeps_the_rest_of_its_episodes(data):
    store_day(data, 0, *MORNING)
    assign_minutes(data, 20, 90, "Garden")
    assert get_visits(data) == [("place 1", 0), ("Garden", 20), ("place 3", 90)]
    assert [boundary.start - MONDAY for boundary in get_boundaries(data)] == [1200, 5400]
    assign_minutes(data, 30, 40, "Shed")
    assert get_places(data) == ["place 1", "Garden", "Shed", "Garden", "place 3"]


def test_stated_span_may_contain_gaps_and_covers_frames_that_arrive_later(data):
    frames = make_frame_messages(make_features(*MORNING))
    store_messages(data, frames[:30] + frames[80:])
    assign_minutes(data, 0, 115, "Tour")
    assert get_visits(data) == [("Tour", 0), ("Tour", 80)]
    store_messages(data, frames[30:80])
    assert get_visits(data) == [("Tour", 0)]


@pytest.mark.parametrize(("is_exception", "expected"), [(False, "Tram"), (True, "place 2")])
def test_correction_spreads_to_past_and_future_unless_it_is_an_exception(
    is_exception, expected, data
):
    store_day(data, 0, *MORNING)
    store_day(data, 1, *MORNING)
    apply_edit(make_context(data), AssignEpisode(get_episodes(data)[4].id, "Tram", is_exception))
    store_day(data, 2, *MORNING)
    assert get_places(data)[1::3] == [expected, "Tram", expected]
    assert set(get_places(data)[::3]) == {"place 1"}


def test_place_has_several_sounds_and_a_new_one_is_still_new(data):
    store_day(data, 0, ("Home", 30), ("Library", 30), ("Bus", 15))
    assign_minutes(data, 0, 60, "Flat")
    store_day(data, 1, ("Library", 20), ("Home", 20), ("Park", 20))
    *_, flat, park = get_episodes(data)
    assert (flat.place, flat.end - flat.start) == ("Flat", 2400)
    assert park.place.startswith("place ") and park.candidates == []
    assert get_episodes(data)[0].confidence == 1 and 0.5 < flat.confidence <= 1


def test_name_given_during_a_visit_lasts_until_the_next_change(data):
    frames = make_frame_messages(make_features(*MORNING))
    store_messages(data, frames[:61])  # The bus has started, but is not detected yet.
    apply_edit(make_context(data), NamePlace(1, "Flat"))
    store_messages(data, *([frame] for frame in frames[61:]))
    assert get_visits(data) == [("Flat", 0), ("place 2", 60), ("place 3", 75)]


def test_merged_neighbours_are_one_visit_and_their_boundary_is_withdrawn(data):
    store_day(data, 0, *MORNING)
    apply_edit(make_context(data), MergePlaces((2,), 3))
    assert get_visits(data) == [("place 1", 0), ("place 3", 60)]
    states = [boundary.state for boundary in get_boundaries(data, include_withdrawn=True)]
    assert states == ["confirmed", "withdrawn"]
    store_day(data, 1, ("Park", 20))
    assert get_places(data)[-1] == "place 4"  # The number 2 is not reused.


def test_finished_upload_has_no_provisional_boundary(data):
    *unfinished, done = make_upload_messages(make_features(("Home", 30), ("Bus", 5)), "walk")
    store_messages(data, unfinished)
    assert [boundary.state for boundary in get_boundaries(data)] == ["provisional"]
    store_messages(data, [done])
    assert [boundary.state for boundary in get_boundaries(data)] == ["confirmed"]


def test_moving_a_boundary_keeps_both_places_and_cannot_pass_another(data):
    store_day(data, 0, ("Home", 30), ("Street", 6), ("Park", 30))
    context = make_context(data)
    apply_edit(context, MoveBoundary(get_boundaries(data)[1].id, MONDAY + 60 * 46))
    assert get_visits(data) == [("place 1", 0), ("place 2", 30), ("place 3", 46)]
    with pytest.raises(RoomtoneError, match="place 2, which would be lost"):
        apply_edit(context, MoveBoundary(get_boundaries(data)[0].id, MONDAY + 60 * 50))
    apply_edit(context, MoveBoundary(get_boundaries(data)[1].id, MONDAY + 60 * 31))
    assert get_visits(data) == [("place 1", 0), ("place 2", 30), ("place 3", 31)]


def test_boundary_added_beside_another_leaves_it_and_can_be_removed(data):
    store_day(data, 0, *MORNING)
    context, before = make_context(data), get_visits(data)
    apply_edit(context, AddBoundary("source:microphone", MONDAY + 60 * 61))
    assert get_visits(data) == [*before[:2], ("place 2", 61), before[2]]
    apply_edit(context, RemoveBoundary(get_boundaries(data)[1].id))
    assert get_visits(data) == before


def test_undo_decides_later_visits_again(data):
    store_day(data, 0, *MORNING)
    assign_minutes(data, 0, 75, "Flat")
    store_day(data, 1, *MORNING)
    assert get_places(data) == ["Flat", "place 3"] * 2
    undo_edit(make_context(data))
    assert get_places(data) == ["place 1", "place 2", "place 3"] * 2


def test_review_asks_about_long_unnamed_spans_once(data):
    store_day(data, 0, *MORNING)
    store_day(data, 1, *MORNING)
    context = make_context(data)

    def get_questions():
        with open_reader(context.data_directory) as db:
            return list_questions(db, 3)

    questions = get_questions()
    assert [(q.place_id, q.suggested) for q in questions] == [(1, None), (3, None), (2, None)]
    apply_edit(context, AssignSpan(questions[0].span, "Flat"))
    question = get_questions()[0]
    assert (question.place_id, question.suggested) == (3, None)
    apply_edit(context, RejectPlace(question.span, get_episodes(data)[0].place_id))
    assert question.span not in [later.span for later in get_questions()]
    assert get_places(data) == ["Flat", "place 2", "place 3"] * 2


def test_typed_time_that_misses_a_change_does_not_teach_the_neighbouring_sound(data):
    store_day(data, 0, *MORNING)
    store_day(data, 1, *MORNING)
    assign_minutes(data, 56, 79, "Tram")
    assert get_places(data) == ["place 1", "Tram", "place 3"] * 2


def test_rest_of_a_visit_keeps_its_place_when_the_span_teaches_its_sound(data):
    store_day(data, 0, ("Home", 30), ("Bus", 15), ("Home", 30))
    assign_minutes(data, 20, 75, "Flat")
    assert get_visits(data) == [("place 1", 0), ("Flat", 20)]


def test_statement_reaches_all_later_visits_and_two_weeks_back(data):
    for day in (0, 30, 44, 400):
        store_day(data, day, ("Home", 20))
    apply_edit(make_context(data), AssignEpisode(get_episodes(data)[2].id, "Flat"))
    assert get_places(data) == ["place 1", "Flat", "Flat", "Flat"]


def test_edit_reports_the_guesses_that_it_gains_and_loses(data):
    for day in range(3):
        store_day(data, day, *MORNING)
    output = invoke_roomtone("assign", "2026-03-02T10:05", "Tram")
    assert "“Tram”. 2 more, 30 min, are now guessed to be Tram.\n" in output
    for command in (["recent"], ["last", "Tram"], ["at", "2026-03-04T10:05"]):
        assert "Tram?" in invoke_roomtone(*command)
    assert "Tram?" not in invoke_roomtone("at", "2026-03-02T10:05")
    output = invoke_roomtone("assign", "2026-03-02T10:05", "Taxi", "--only")
    assert "2 visits, 30 min, are no longer guessed to be Tram." in output
    assert "Named 3 visits.\n" in invoke_roomtone("name", "1", "Flat")


def test_review_finds_stated_visits_that_do_not_sound_like_their_place(data):
    store_day(data, 0, ("Home", 60), ("Bus", 15), ("Home", 60), ("Café", 30))
    assign_minutes(data, 0, 165, "Flat")
    rows = invoke_json("review", "--stated")
    assert [(row["start"][11:16], row["seconds"], row["suggested"]) for row in rows] == [
        ("11:15", 1800, "Flat"),
        ("10:00", 900, "Flat"),
    ]


def test_forget_leaves_no_fingerprint_or_profile_of_its_span(data):
    store_day(data, 0, ("Home", 20), ("Café", 20), ("Home", 20), ("Bus", 20))
    sql = """SELECT samples, profile FROM sound_spans JOIN span_samples s ON s.span_id = id
             JOIN span_profiles p ON p.span_id = id ORDER BY start"""
    fingerprints = query_rows(data, "SELECT spectrum FROM fingerprints WHERE offset = 1500")
    blobs = [*query_rows(data, sql)[1], *fingerprints[0]]
    invoke_roomtone("forget", "2026-03-02T09:20", "2026-03-02T09:40", "--yes")
    stored = b"".join(path.read_bytes() for path in data.glob("diary.db*"))
    assert not any(blob[100:164] in stored for blob in blobs)
    assert len(query_rows(data, "SELECT * FROM place_anchors")) == 2
