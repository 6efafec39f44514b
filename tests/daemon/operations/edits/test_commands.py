"""Edits change the diary, and persist through later processing."""

import pytest

from tests.support.commands import run_json, run_roomtone
from tests.support.diaries import (
    MONDAY,
    get_boundary_minutes,
    make_features,
    make_upload_messages,
    store_messages,
)

MORNING = make_features(("Home", 30), ("Bus", 12), ("Office", 40), ("Café", 20), ("Office", 25))


@pytest.fixture(autouse=True)
def morning(data):
    store_messages(data, make_upload_messages(MORNING, "morning"))


def get_place_labels():
    return [row["place"] for row in run_json("episodes")]


def test_name_applies_to_past_and_future_visits(data):
    assert "2 visits" in run_roomtone("name", "3", "The", "office").stdout
    store_messages(
        data,
        make_upload_messages(make_features(("Park", 20), ("Office", 20)), "later", MONDAY + 86_400),
    )
    assert [i for i, place in enumerate(get_place_labels()) if place == "The office"] == [2, 4, 6]
    assert run_json("places")[0] | {"last_seen": None} == {
        "place": "The office",
        "place_id": 3,
        "named": True,
        "visits": 3,
        "hours": 1.42,
        "last_seen": None,
        "date_doubt": None,
        "candidates": [],
        "latitude": None,
        "longitude": None,
        "suggested_name": None,
        "speech_seconds": None,
        "measured_visits": 0,
        "keeps_audio": True,
    }


def test_merge_applies_to_later_visits(data):
    run_roomtone("name", "3", "Work")
    run_roomtone("merge", "4", "work")
    store_messages(
        data,
        make_upload_messages(make_features(("Park", 20), ("Café", 20)), "later", MONDAY + 86_400),
    )
    assert get_place_labels()[2:] == ["Work", "place 5", "Work"]


def test_every_edit_survives_redetect_redate_and_a_late_upload(data):
    first, _, third, _ = (row["id"] for row in run_json("recent"))
    run_roomtone("name", "1", "Home")
    run_roomtone("boundary", "move", first, "2026-03-02T09:28:30")
    run_roomtone("boundary", "remove", third)
    run_roomtone("boundary", "add", "2026-03-02 09:10")
    run_roomtone("assign", "2026-03-02T09:20", "Garden")

    def are_edits_applied(since, skip=0):
        minutes = [minute for minute in get_boundary_minutes(data, since) if minute > 1]
        labels = get_place_labels()[skip : skip + 2]
        return minutes == pytest.approx([10, 28.5, 42], abs=0.1) and labels == [
            "Home",
            "Garden",
        ]

    assert are_edits_applied(MONDAY)
    run_roomtone("redetect")
    assert are_edits_applied(MONDAY)
    run_roomtone("redetect", "--penalty", "1000")
    assert get_boundary_minutes(data)[:3] == [10, 28.5, 42]  # What was stated is not overruled.
    run_roomtone("redetect")
    assert are_edits_applied(MONDAY)
    run_roomtone("redate", "morning.wav", "--undated")
    run_roomtone("redate", "morning.wav", "2026-03-01T09:00")
    run_roomtone("redate", "morning.wav", "--later", "2h")
    start = MONDAY - 22 * 3600
    assert are_edits_applied(start)
    store_messages(data, make_upload_messages(make_features(("Park", 20)), "before", start - 1200))
    assert are_edits_applied(start, skip=1)
    assert run_json("files")[1]["start_from"] == "user"


@pytest.mark.parametrize(
    ("command", "expected_message"),
    [
        (["name", "9", "Nowhere"], "no place '9'"),
        (["name", "1", "12"], "number"),
        (["name", "1", "x" * 101], "100 characters"),
        (["name", "1", "\x1b[2J"], "control codes"),
        (["merge", "1", "1"], "into itself"),
        (["merge", "2", "3", "3"], "into itself"),
        (["assign", "99", "Home"], "no episode"),
        (["boundary", "add", "2026-03-03T09:00"], "Nothing was recorded"),
        (["boundary", "remove", "99"], "no boundary"),
        (["redate", "other.wav", "2026-03-01"], "No upload"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_edit_reports_cause_and_changes_nothing(command, expected_message):
    before = run_json("episodes")
    assert expected_message in run_roomtone(*command, exit_code=1).stderr
    assert run_json("episodes") == before


def test_name_is_not_interpreted_as_sql_or_formula():
    run_roomtone("name", "1", "'); DROP TABLE places; --")
    run_roomtone("name", "2", "=1+1")
    assert get_place_labels()[:2] == ["'); DROP TABLE places; --", "=1+1"]
    assert ",'=1+1," in run_roomtone("episodes", "--csv").stdout
