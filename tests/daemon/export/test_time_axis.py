from datetime import date
from zoneinfo import ZoneInfo

import pytest

from roomtone.common.times import get_day_span
from roomtone.export.time_axis import TimeAxis


@pytest.mark.parametrize(
    ("zone", "day", "expected_labels"),
    [
        ("Europe/Lisbon", date(2026, 3, 29), ["00:00", "02:00", "03:00", "04:00"]),
        ("Europe/Lisbon", date(2026, 10, 25), ["00:00", "01:00 WEST", "01:00 WET", "02:00"]),
        ("Asia/Kathmandu", date(2026, 3, 2), ["00:00", "01:00", "02:00", "03:00"]),
    ],
)
def test_ticks_use_local_time(zone, day, expected_labels):
    ticks = TimeAxis(True, ZoneInfo(zone)).compute_ticks(
        *get_day_span(day, ZoneInfo(zone)), max_count=26
    )
    assert [label for _, label in ticks[:4]] == expected_labels


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        (5, 355, ("00:00", "00:05", "5 min")),
        (55, 305, ("00:00", "00:05", "5 min")),
        (50, 70, ("00:00", "00:01", "20 s")),
    ],
)
def test_length_agrees_with_displayed_times(start, end, expected):
    axis = TimeAxis(True, ZoneInfo("UTC"))
    assert (*map(axis.format_short, (start, end)), axis.format_length(start, end)) == expected
