import csv
import io
import json
from datetime import UTC, datetime
from pathlib import Path

import icalendar
import pytest

from tests.support.diaries import MONDAY, make_features, make_upload_messages, store_messages
from tests.support.edits import get_episodes
from tests.support.sample_diary import DAY, SPECIAL_NAMES, name_places, run_tool

EXPECTED_PLACES = [*SPECIAL_NAMES, SPECIAL_NAMES[0]]
EXPECTED_OFFSETS = [0, 20 * 60, 35 * 60, 55 * 60]


@pytest.fixture
def named_sample_data(sample_data):
    name_places(sample_data, SPECIAL_NAMES)
    return sample_data


def parse_labels(text):
    rows = csv.reader(io.StringIO(text), delimiter="\t", quoting=csv.QUOTE_NONE)
    return [(float(start), float(end), name) for start, end, name in rows]


def test_csv_escapes_formulas(named_sample_data, cli_runner):
    cli_runner("export", "-o", "day.csv")
    with Path("day.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["place"] for row in rows] == ["'=1+1", *SPECIAL_NAMES[1:], "'=1+1"]
    assert (rows[0]["start"], rows[-1]["end"]) == (f"{DAY}T09:00:00+00:00", f"{DAY}T10:10:00+00:00")


def test_json_equals_episodes_output(named_sample_data, cli_runner):
    rows = json.loads(cli_runner("export", "--format", "json").stdout)
    assert [row["place"] for row in rows] == EXPECTED_PLACES
    assert rows == json.loads(cli_runner("episodes", "--json").stdout)


def test_calendar_is_parsed_by_icalendar(named_sample_data, cli_runner):
    content = cli_runner("export", "-f", "ical").stdout_bytes
    events = icalendar.Calendar.from_ical(content).events
    assert [event["SUMMARY"] for event in events] == EXPECTED_PLACES
    assert not any(event.errors for event in events)
    assert events[0].start == datetime(2026, 3, 2, 9, tzinfo=UTC)
    assert [event.end for event in events[:-1]] == [event.start for event in events[1:]]
    assert max(map(len, content.split(b"\r\n"))) == 75


def test_renamed_event_keeps_uid_and_increments_sequence(sample_data, cli_runner):
    def export_events():
        return icalendar.Calendar.from_ical(cli_runner("export", "-f", "ical").stdout_bytes).events

    original_events = export_events()
    name_places(sample_data, ["Home", "Bus", "Office"])
    renamed_events = export_events()
    assert [event.uid for event in renamed_events] == [event.uid for event in original_events]
    assert len({event.uid for event in renamed_events}) == 4
    assert renamed_events[-1].sequence > original_events[-1].sequence


def test_label_offsets_are_relative_to_span_start(named_sample_data, cli_runner):
    starts, _, names = zip(
        *parse_labels(cli_runner("export", "-f", "audacity").stdout), strict=True
    )
    assert list(names) == EXPECTED_PLACES
    assert starts == pytest.approx(EXPECTED_OFFSETS, abs=5)
    filtered_result = cli_runner(
        "export", "-f", "audacity", "--since", f"{DAY} 09:30", "--place", "=1+1"
    )
    assert parse_labels(filtered_result.stdout) == [
        (pytest.approx(25 * 60, abs=5), 40 * 60, "=1+1")
    ]


def test_cue_sheet_is_parsed_by_cuetools(named_sample_data, cli_runner):
    cli_runner("export", "--day", DAY, "-o", "monday.cue")
    titles = run_tool("cueprint", "-d", "", "-t", r"%t\n", "monday.cue").decode().splitlines()
    assert titles == [name.replace('"', "'").replace("\\", "/") for name in EXPECTED_PLACES]
    breakpoints = [line.split(b":") for line in run_tool("cuebreakpoints", "monday.cue").split()]
    assert [
        60 * int(minutes) + float(seconds) for minutes, seconds in breakpoints
    ] == pytest.approx(EXPECTED_OFFSETS[1:], abs=5)
    assert Path("monday.cue").read_text().startswith('FILE "monday.wav" WAVE')


def test_undated_upload_has_labels_and_no_calendar_events(sample_data, cli_runner):
    store_messages(
        sample_data,
        make_upload_messages(make_features(("Bus", 15), ("Home", 15)), "walk", start=None),
    )
    labels = parse_labels(cli_runner("export", "--file", "walk.wav", "-f", "audacity").stdout)
    assert [start for start, _, _ in labels] == pytest.approx([0, 900], abs=5)
    assert 'FILE "walk.wav"' in cli_runner("export", "--file", "walk.wav", "-f", "cue").stdout
    calendar = cli_runner("export", "-f", "ical")
    assert len(icalendar.Calendar.from_ical(calendar.stdout_bytes).events) == 4
    assert "Omitted 2" in calendar.stderr


def test_labels_for_multiple_sources_require_source_option(sample_data, cli_runner):
    store_messages(
        sample_data, make_upload_messages(make_features(("Bus", 15)), "walk", start=MONDAY + 600)
    )
    assert "--source" in cli_runner("export", "-f", "audacity", exit_code=1).stderr
    assert (
        len(parse_labels(cli_runner("export", "-f", "audacity", "--source", "recorder").stdout))
        == 1
    )


@pytest.mark.parametrize(
    ("args", "exit_code", "expected_message"),
    [
        (["-o", "day.xlsx"], 2, "--format"),
        (["-f", "ical", "--json"], 2, "one format"),
        (["-o", "nowhere/day.csv"], 1, "no directory nowhere"),
        (["-f", "csv", "-o", "data/diary.db"], 1, "data directory"),
        (["--place", "Mars"], 1, "no place 'Mars'"),
        (["--file", "a.wav", "--day", DAY], 2, "--file"),
        (["-f", "ical", "--day", "2020-01-01"], 1, "No episode"),
        (["-f", "cue", "--day", "2020-01-01"], 1, "Nothing was recorded"),
    ],
)
def test_invalid_arguments_are_rejected(sample_data, cli_runner, args, exit_code, expected_message):
    assert expected_message in cli_runner("export", *args, exit_code=exit_code).stderr
    assert len(get_episodes(sample_data)) == 4


def test_empty_csv_has_header(sample_data, cli_runner):
    header = cli_runner("export").stdout.splitlines()[0]
    assert cli_runner("export", "--day", "2026-01-01").stdout.splitlines() == [header]
