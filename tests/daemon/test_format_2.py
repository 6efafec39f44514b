"""A data directory written in format 2 opens with nothing missing."""

import json

import pytest

from roomtone.common.erasures import Erasure, extend_journal
from tests.support.diaries import (
    MONDAY,
    count_frames,
    make_features,
    make_frame_messages,
    store_messages,
)
from tests.support.in_process import invoke_json, invoke_roomtone
from tests.support.paths import FIXTURE_DIRECTORY

EXPECTED, STATED_AFTER_UNDO = (
    json.loads((FIXTURE_DIRECTORY / "format_2" / name).read_text("utf-8"))
    for name in ("expected.json", "stated_after_undo.json")
)
# What the place model decides, and may decide differently than that release.
GUESSED_KEYS = {
    "episodes": {"confidence", "candidates"},
    "places": {"candidates", "visits", "measured_visits", "hours", "speech_seconds"},
}
STORED_FRAME_COUNT = 923
SPOOLED_FRAME_COUNT = 10

pytestmark = pytest.mark.usefixtures("format_2_data")


def check_statements(expected_spans):
    """Assert that each of `expected_spans` lies in an episode at its place."""
    episodes = invoke_json("episodes")
    for start, end, source, place in filter(lambda span: span[0], expected_spans):
        [episode] = [e for e in episodes if e["start"] and e["start"] <= start < e["end"]]
        assert (episode["source"], episode["place"]) == (source, place)
        assert episode["end"] >= end


def select_stated(episodes):
    return [
        [row["start"], row["end"], row["source"], row["place"]]
        for row in episodes
        if row["confidence"] == 1
    ]


def select_dated(rows):
    """Leave out the undated upload, in which a minute that was not stated is guessed anew."""
    return [row for row in rows if row.get("start", row.get("time", True))]


@pytest.mark.parametrize("command", EXPECTED)
def test_query_returns_every_released_field(command):
    rows = invoke_json(*command.split()), EXPECTED[command]
    if command == "places":
        rows = [sorted(side, key=lambda row: row["place_id"]) for side in rows]
    elif command.startswith(("episodes", "recent")):
        rows = map(select_dated, rows)
    for actual, expected in zip(*rows, strict=True):
        keys = expected.keys() - GUESSED_KEYS.get(command, set())
        assert {key: actual[key] for key in keys} == {key: expected[key] for key in keys}


def test_statements_are_kept_on_opening_and_by_redetect():
    episodes = invoke_json("episodes")
    assert select_stated(episodes)[1:] == select_stated(EXPECTED["episodes"])
    assert (episodes[0]["place"], episodes[0]["seconds"]) == ("Canteen", 300)
    invoke_roomtone("redetect")
    assert invoke_json("episodes") == episodes


def test_every_logged_edit_can_be_undone_and_redone():
    episodes = invoke_json("episodes")
    for expected in STATED_AFTER_UNDO:
        invoke_roomtone("undo")
        check_statements(expected)
    assert invoke_json("marks") == invoke_json("stays") == []
    for _ in STATED_AFTER_UNDO:
        invoke_roomtone("redo")
    assert select_stated(invoke_json("episodes")) == select_stated(episodes)
    assert "Yard" in invoke_roomtone("redo")


def test_spool_batch_is_stored(data):
    assert count_frames(data) == STORED_FRAME_COUNT
    invoke_roomtone("retry")  # Any ingestion first stores what is spooled.
    assert count_frames(data) == STORED_FRAME_COUNT + SPOOLED_FRAME_COUNT


def test_forgotten_span_still_rejects_frames(data):
    frames = make_frame_messages(make_features(("Bus", 3)), "late", MONDAY + 5 * 3600)
    store_messages(data, frames)
    assert count_frames(data) == STORED_FRAME_COUNT


def test_archived_audio_and_its_setting_are_kept():
    [row] = invoke_json("at", "2026-03-02T09:00:01")
    assert row["audio"].endswith("day-000/00000000.opus")
    assert "Office" in invoke_roomtone("place-audio")


def test_unfinished_forget_of_a_span_with_undone_edits_completes_on_opening(data):
    for _ in range(len(STATED_AFTER_UNDO) - 5):
        invoke_roomtone("undo")
    extend_journal(data / "forgotten.jsonl", [Erasure(MONDAY + 215 * 60, MONDAY + 220 * 60)])
    assert invoke_json("episodes")
    assert count_frames(data) == STORED_FRAME_COUNT - 5
