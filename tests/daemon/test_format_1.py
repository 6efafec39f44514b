"""A data directory written in format 1 opens with nothing missing."""

import json

import pytest

from roomtone.detection.detector import Detector
from tests.support.commands import run_json, run_roomtone
from tests.support.diaries import (
    MONDAY,
    count_frames,
    make_features,
    make_frame_messages,
    query_rows,
    store_messages,
)
from tests.support.paths import FIXTURE_DIRECTORY

EXPECTED = json.loads((FIXTURE_DIRECTORY / "format_1/expected.json").read_text("utf-8"))
STORED_FRAME_COUNT = 778
SPOOLED_FRAME_COUNT = 20

pytestmark = pytest.mark.usefixtures("format_1_data")


def get_named_episodes(rows):
    return [(row["start"], row["place"]) for row in rows if not row["place"].startswith("place ")]


@pytest.mark.parametrize("command", EXPECTED)
def test_query_returns_every_released_field(command):
    for actual, expected in zip(run_json(command), EXPECTED[command], strict=True):
        assert {key: actual[key] for key in expected} == expected


def test_status_reads_frames_pause_and_backlog():
    status = run_json("status", exit_code=None)
    assert (status["frames"], status["paused"]) == (STORED_FRAME_COUNT, True)
    assert status["backlog"] == SPOOLED_FRAME_COUNT


def test_redetect_keeps_names_and_corrections():
    run_roomtone("redetect")
    assert get_named_episodes(run_json("episodes")) == get_named_episodes(EXPECTED["episodes"])
    assert "2026-03-02T19:57" not in [row["time"][:16] for row in run_json("recent")]


def test_spool_batch_is_stored(data):
    run_roomtone("retry")  # Any ingestion first stores what is spooled.
    assert count_frames(data) == STORED_FRAME_COUNT + SPOOLED_FRAME_COUNT
    assert "/srv/uploads/late.wav" in [row["path"] for row in run_json("files")]


def test_forgotten_span_still_rejects_frames(data):
    frames = make_frame_messages(make_features(("Bus", 3)), "late", MONDAY + 5 * 3600)
    store_messages(data, frames)
    assert count_frames(data) == STORED_FRAME_COUNT


def test_checkpoint_is_restorable(data):
    [(snapshot,)] = query_rows(data, "SELECT detector FROM checkpoints")
    assert Detector.restore(snapshot).penalty == 1.25


def test_archived_audio_is_found():
    [row] = run_json("at", "2026-03-02T09:00:01")
    assert row["audio"].endswith("day-000/00000000.opus")
