from datetime import UTC, date

import pytest

from roomtone.common.data_directory import DataDirectory
from roomtone.operations.summaries import compare_weeks
from roomtone.pipeline.reader import open_reader
from roomtone.storage.timelines import QueryFilter
from tests.support.diaries import (
    MONDAY,
    make_features,
    make_frame_messages,
    make_upload_messages,
    store_messages,
)
from tests.support.edits import assign_minutes
from tests.support.evidence import format_minute
from tests.support.in_process import invoke_json, invoke_roomtone


@pytest.fixture
def commutes(data):
    """Store Monday, Tuesday and the next Monday: 30 min at Home, a trip, 30 min at Office."""
    for day, trip_minutes in ((0, 10), (1, 20), (7, 12)):
        visits = ("Home", 30), ("Street", trip_minutes), ("Office", 30)
        origin, minute = MONDAY + 86_400 * day, 1440 * day
        store_messages(data, make_frame_messages(make_features(*visits), f"day{day}", origin))
        for place, minutes in visits:
            assign_minutes(data, minute, minute := minute + minutes, place)


def get_transitions(*arguments):
    rows = invoke_json("last", *arguments)
    return [(row["event"], row["time"][5:16], row["other_place"], row["exact"]) for row in rows]


def test_last_tells_recorded_changes_from_those_in_gaps(commutes):
    assert get_transitions("office") == [
        ("left", "03-03T10:20", "Home", False),
        ("arrived", "03-09T09:42", "Street", True),
    ]
    assert get_transitions("Home", "--day", "2026-03-02") == [
        ("arrived", "03-02T09:00", None, False),
        ("left", "03-02T09:30", "Street", True),
    ]
    assert "left after" in invoke_roomtone("last", "Office")
    assert "Did you mean 'Office'" in invoke_roomtone("last", "Ofice", exit_code=1)


def test_trips_are_listed_and_summarised(commutes):
    trips = invoke_json("trips", "Home", "Office")
    assert [(t["seconds"], t["via"]) for t in trips] == [(s, ["Street"]) for s in (600, 1200, 720)]
    assert "3 trips: median 12 min" in invoke_roomtone("trips", "Home", "Office")
    assert len(invoke_json("trips", "Home", "Office", "--within", "15m")) == 2
    assert len(invoke_json("trips", "Home", "Office", "--since", "2026-03-03")) == 2
    assert invoke_json("trips", "Office", "Home") == []
    assert [t["exact"] for t in invoke_json("trips", "Office", "Home", "--within", "1d")] == [False]


def test_finished_week_is_compared_with_the_whole_week_before(commutes):
    heading = invoke_roomtone("compare", "2026-03-11").splitlines()[0]
    assert " ".join(heading.split()) == "place hours, week of 2026-03-09 week before change"


@pytest.mark.parametrize("command", ["last", "trips", "gaps", "measure-speech"])
def test_help_omits_the_place_filter_where_it_does_not_apply(command):
    help_text = invoke_roomtone(command, "--help")
    assert "--since" in help_text
    assert "--place" not in help_text


def test_unfinished_week_is_compared_with_the_same_part_of_the_last(data, commutes):
    [home] = [row for row in invoke_json("compare", "2026-03-11") if row["place"] == "Home"]
    assert (home["hours"], home["previous_hours"], home["change_hours"]) == (0.5, 1, -0.5)
    with open_reader(DataDirectory(data)) as db:
        rows = compare_weeks(db, date(2026, 3, 9), MONDAY + 7.5 * 86_400, UTC, QueryFilter())
    [home] = [row for row in rows if row.place == "Home"]
    assert (home.seconds, home.previous_seconds, home.previous_total_seconds) == (1800, 1800, 3600)


def test_marks_are_searched_removed_and_restored(commutes):
    invoke_roomtone("mark", "Idea", "at", "the", "Café: 100%", "--at", format_minute(5))
    invoke_roomtone("mark")
    assert [mark["place"] for mark in invoke_json("marks")] == ["Home", None]
    [mark] = invoke_json("marks", "cafe", "IDEA", "0%")
    assert mark["note"] == "Idea at the Café: 100%"
    assert invoke_json("marks", "cafe", "tea") == invoke_json("marks", "--place", "Office") == []
    invoke_roomtone("unmark", mark["id"])
    assert invoke_json("marks", "cafe") == []
    assert "no mark" in invoke_roomtone("unmark", mark["id"], exit_code=1)
    invoke_roomtone("undo")
    assert invoke_json("marks", "cafe") == [mark]
    assert "Shorten" in invoke_roomtone("mark", "x" * 2001, exit_code=1)


@pytest.mark.parametrize("max_candidates", [1, 500], ids=["scanned", "indexed"])
def test_search_finds_any_substring_until_it_is_forgotten(
    data, commutes, max_candidates, monkeypatch
):
    monkeypatch.setattr("roomtone.storage.marks._MAX_CANDIDATES", max_candidates)
    notes = "Quixotic 会議", "exotic"
    for minute, note in zip((5, 50), notes, strict=True):
        invoke_roomtone("mark", note, "--at", format_minute(minute))
    for word, expected in (("xotic", notes), ("c", notes), ("議", notes[:1]), ("quixotix", ())):
        assert tuple(mark["note"] for mark in invoke_json("marks", word)) == expected
    assert [mark["note"] for mark in invoke_json("marks", "--place", "Office")] == ["exotic"]
    invoke_roomtone("forget", format_minute(0), format_minute(10), "--yes")
    assert [mark["note"] for mark in invoke_json("marks", "xotic")] == ["exotic"]
    assert b"quix" not in b"".join(path.read_bytes() for path in data.glob("diary.db*"))


def test_mark_moves_with_its_redated_recording(data):
    store_messages(data, make_upload_messages(make_features(("Home", 10)), "walk"))
    invoke_roomtone("mark", "--at", format_minute(5))
    invoke_roomtone("redate", "walk.wav", "2026-04-01T12:00")
    assert invoke_json("marks")[0]["time"] == "2026-04-01T12:05:00+00:00"
    invoke_roomtone("undo")
    assert invoke_json("marks")[0]["time"] == "2026-03-02T09:05:00+00:00"
