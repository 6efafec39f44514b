"""`recent`, `at`, `episodes`, `places` and `status`."""

import json
import re
import subprocess
import sys
import time
from datetime import UTC, datetime

import pytest

from tests.support.audio_files import encode_wav, make_stepped_tone
from tests.support.commands import run_json, run_roomtone, run_service_process
from tests.support.diaries import (
    MONDAY,
    make_features,
    make_frame_messages,
    make_upload_messages,
    store_messages,
)
from tests.support.in_process import invoke_json, invoke_roomtone

FEATURES = make_features(("Home", 30), ("Café", 45), ("Park", 15))


def test_recent_prints_age_and_previous_episode_duration(data, monkeypatch):
    store_messages(data, make_frame_messages(FEATURES, origin=time.time() - 90 * 60))
    last_line = run_roomtone("recent").stdout.splitlines()[-1]
    assert "15 min ago" in last_line and "place 2 after 45 min" in last_line
    for options, expected_count in ((["-n", 1], 1), (["--since", "30m"], 1), (["-n", 0], 0)):
        assert len(run_json("recent", *options)) == expected_count
    assert len(run_json("recent", "--since", "yesterday")) == 2
    monkeypatch.setenv("TZ", "Asia/Kolkata")
    assert run_json("recent")[0]["time"].endswith("+05:30")


def test_recent_lists_twenty_boundaries_by_default(data):
    store_messages(data, make_frame_messages(FEATURES * 9))
    all_boundaries = run_json("recent", "--since", "2026-03-02")
    assert len(all_boundaries) == 26 and run_json("recent") == all_boundaries[-20:]


def test_follow_prints_each_state_change(data):
    frames = make_frame_messages(FEATURES)
    with run_service_process("recent", "--follow", "--json", stdout=subprocess.PIPE) as follower:
        store_messages(data, frames[:35])
        assert json.loads(follower.stdout.readline())["state"] == "provisional"
        store_messages(data, frames[35:60])
        assert json.loads(follower.stdout.readline())["state"] == "confirmed"
        run_roomtone("redetect", "--penalty", "1000")
        assert json.loads(follower.stdout.readline())["state"] == "withdrawn"


def test_queries_filter_by_place_time_and_source(data):
    store_messages(data, make_frame_messages(FEATURES * 2))
    assert len(run_json("episodes", "--place", "2")) == 2
    assert len(run_json("recent", "--place", "place 2")) == 4
    assert run_json("episodes", "--day", "2026-03-03") == []
    span = "--since", "2026-03-02T09:15", "--until", "2026-03-02T10:00"
    assert [row["hours"] for row in run_json("places", *span)] == [0.5, 0.25]
    (episode,) = run_json("at", "2026-03-02", "10am")
    assert (episode["place"], episode["start"]) == ("place 2", "2026-03-02T09:30:00+00:00")
    assert "microphone" in run_roomtone("episodes", "--source", "mic", exit_code=1).stderr
    assert "Expected a form" in run_roomtone("recent", "--since", "03/02", exit_code=2).stderr


def test_undated_file_is_shown_by_name_and_offset(data):
    store_messages(data, make_upload_messages(FEATURES, "tape", start=None))
    assert [(row["time"], row["offset"]) for row in run_json("recent")] == [
        (None, 1800),
        (None, 4500),
    ]
    assert "tape.wav +0:30:00" in run_roomtone("recent").stdout


@pytest.mark.parametrize(("day", "hours"), [("2026-03-29", 23), ("2026-10-25", 25)])
def test_daylight_saving_day_has_23_or_25_hours(day, hours, data, config):
    config.write_text('zone = "Europe/Berlin"')
    origin = datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp() - 4 * 3600
    store_messages(data, make_frame_messages(make_features(("Home", 30 * 60)), origin=origin))
    assert [row["hours"] for row in run_json("places", "--day", day)] == [hours]
    assert "UTC offset changes" in run_roomtone("at", f"{day}T02:30", exit_code=2).stderr


def test_queries_do_not_create_the_data_directory(data):
    for command in ("recent", "episodes", "places", "files"):
        assert run_json(command) == []
    assert run_json("status", exit_code=1)["frames"] == 0
    assert not data.exists()


@pytest.mark.parametrize("arguments", [["recent"], ["at", "now"], ["status"]])
def test_query_imports_no_slow_library(arguments, data):
    store_messages(data, make_frame_messages(FEATURES))
    command = [sys.executable, "-X", "importtime", "-m", "roomtone", *arguments]
    log = subprocess.run(command, capture_output=True, text=True).stderr
    imported_modules = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in imported_modules and not imported_modules & {
        "numpy",
        "av",
        "zmq",
        "rich",
        "sqlite_utils",
    }


def test_left_and_entered_select_departures_and_arrivals(data):
    store_messages(data, make_frame_messages(FEATURES + FEATURES[:60]))
    invoke_roomtone("name", "2", "Café")
    expected_times = {
        "--left cafe": ["10:15"],
        "--entered CAFÉ": ["09:30", "11:00"],
        "--left 3 --entered 2": [],
    }
    for options, expected in expected_times.items():
        assert [row["time"][11:16] for row in invoke_json("recent", *options.split())] == expected
    assert "Did you mean 'Café'?" in invoke_roomtone("recent", "--place", "caffe", exit_code=1)


def test_repeated_place_or_source_matches_any(data):
    store_messages(data, *(make_frame_messages(FEATURES, key, source=key) for key in "abc"))
    filters = "--source", "a", "--source", "c", "--place", "1", "--place", "3"
    rows = invoke_json("episodes", *filters)
    assert sorted((row["source"], row["place_id"]) for row in rows) == [
        ("a", 1),
        ("a", 3),
        ("c", 1),
        ("c", 3),
    ]
    assert [row["visits"] for row in invoke_json("places", *filters)] == [2, 2]
    assert len(invoke_json("recent", *filters)) == 4


def test_period_gives_its_span_to_day_and_its_end_to_until(data):
    store_messages(data, make_frame_messages(FEATURES, origin=MONDAY + 2.5 * 3600))
    expected_hours = {
        ("--day", "2 mar 2026 afternoon"): 1,
        ("--since", "2 mar 2026 afternoon"): 1,
        ("--until", "2 mar 2026 morning"): 0.5,
        ("--until", "2026-03-02"): 0,
    }
    for options, hours in expected_hours.items():
        assert sum(row["hours"] for row in invoke_json("places", *options)) == hours


@pytest.mark.parametrize(
    "command", ["recent", "episodes", "places", "gaps", "files", "export", "at 2026-03-02T09:10"]
)
def test_empty_csv_has_the_usual_header(command, data):
    empty_lines = invoke_roomtone(*command.split(), "--csv").splitlines()
    store_messages(
        data,
        make_upload_messages(FEATURES, "a"),
        make_upload_messages(FEATURES[:1], "b", MONDAY + 9000),
    )
    header, first_row, *_ = invoke_roomtone(*command.split(), "--csv").splitlines()
    assert first_row and [line.lstrip("\ufeff") for line in empty_lines] == [
        header.lstrip("\ufeff")
    ]


def test_doubtful_dates_are_marked_in_every_table(data):
    frames = make_frame_messages(FEATURES, boot_id="b", is_clock_doubted=True)
    store_messages(data, frames[:10] + frames[12:])
    for command in (
        "recent",
        "episodes",
        "places",
        "places --day 2026-03-02",
        "gaps",
        "at 2026-03-02T10:00",
    ):
        _, *rows, footnote = invoke_roomtone(*command.split()).splitlines()
        assert rows and all(re.search(r":\d\d \?", row) for row in rows)
        assert footnote == "? The date is doubtful: the recorder's clock was not synchronised"


def test_clip_takes_the_whole_span_of_a_period(data, tmp_path):
    (path := tmp_path / "20260302_115900.wav").write_bytes(encode_wav(make_stepped_tone(180)))
    invoke_roomtone("ingest", path)
    output = invoke_roomtone("clip", "--day", "2 mar 2026 afternoon", "-o", tmp_path / "clip.wav")
    assert output.endswith("clip.wav: 2 min\n")
