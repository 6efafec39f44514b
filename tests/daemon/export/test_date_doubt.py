import csv
import io
from pathlib import Path

import icalendar
import pytest

from tests.support.sample_diary import DATE_DOUBT, DAY, mark_dates_doubtful


@pytest.fixture(autouse=True)
def doubtful_data(sample_data):
    mark_dates_doubtful(sample_data)


def test_calendar_events_are_tentative(cli_runner):
    events = icalendar.Calendar.from_ical(cli_runner("export", "-f", "ical").stdout_bytes).events
    assert (events[0]["STATUS"], events[0]["SUMMARY"]) == ("TENTATIVE", "place 1 (time uncertain)")
    assert DATE_DOUBT in events[0]["DESCRIPTION"]


def test_csv_cue_sheet_and_plot_contain_reason(cli_runner):
    rows = csv.DictReader(io.StringIO(cli_runner("export").stdout))
    assert {row["date_doubt"] for row in rows} == {DATE_DOUBT}
    assert DATE_DOUBT in cli_runner("export", "-f", "cue").stdout.splitlines()[0]
    cli_runner("plot", DAY, "-o", "day.svg")
    assert DATE_DOUBT in Path("day.svg").read_text()


def test_labels_and_clip_report_reason(cli_runner):
    assert DATE_DOUBT in cli_runner("export", "-f", "audacity").stderr
    assert DATE_DOUBT in cli_runner("clip", f"{DAY} 09:19", f"{DAY} 09:20").stderr
