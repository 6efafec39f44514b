from contextlib import suppress
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomtone.common.time_parsing import TimeParseError, parse_duration, parse_period, parse_time
from roomtone.common.times import format_iso

BERLIN = ZoneInfo("Europe/Berlin")
NOW = 1_772_622_000  # Wednesday 2026-03-04, noon in Berlin.


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2h", "03-04T10:00"),
        ("1h 30 min ago", "03-04T10:30"),
        ("Yesterday", "03-03T00:00"),
        ("yesterday at 9:15pm", "03-03T21:15"),
        ("thu 12am", "02-26T00:00"),
        ("5 jan 14:00", "01-05T14:00"),
        ("Jan 5, 2026, 2pm", "01-05T14:00"),
        ("last wednesday 9:00", "02-25T09:00"),
        ("last week", "02-23T00:00"),
        ("08:30", "03-04T08:30"),
        ("2026-03-01", "03-01T00:00"),
        ("20260301", "03-01T00:00"),
        (" 2026-03-01  9:05 ", "03-01T09:05"),
        ("2026-03-01t09:05z", "03-01T10:05"),
    ],
)
def test_relative_and_absolute_times_are_parsed(text, expected):
    assert format_iso(parse_time(text, NOW, BERLIN), BERLIN) == f"2026-{expected}:00+01:00"


@pytest.mark.parametrize(
    "text", ["", "01/03/2026", "25:00", "9:75", "9", "999999999w", "1" * 10**6], ids=len
)
def test_malformed_or_out_of_range_time_is_rejected(text):
    with pytest.raises(TimeParseError, match="Expected a form such as"):
        parse_time(text, NOW, BERLIN)


@given(st.integers(0, 2**32))
def test_format_iso_and_parse_time_round_trip(timestamp):
    assert parse_time(format_iso(timestamp, BERLIN), NOW, BERLIN) == timestamp


@given(st.text("0123456789:-+. Tzhmdapgo", max_size=25))
def test_arbitrary_text_parses_or_raises_time_parse_error(text):
    with suppress(TimeParseError):
        assert format_iso(parse_time(text, NOW, BERLIN), BERLIN)
    with suppress(TimeParseError):
        assert parse_duration(text) >= 0


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("last week", "2026-02-23T00", "2026-03-02T00"),
        ("this week", "2026-03-02T00", "2026-03-09T00"),
        ("last month", "2026-02-01T00", "2026-03-01T00"),
        ("Tuesday afternoon", "2026-03-03T12", "2026-03-03T18"),
        ("last wed evening", "2026-02-25T18", "2026-02-26T00"),
        ("this morning", "2026-03-04T06", "2026-03-04T12"),
        ("last night", "2026-03-03T21", "2026-03-04T06"),
        ("last tuesday", "2026-03-03T00", "2026-03-04T00"),
        ("5 March", "2025-03-05T00", "2025-03-06T00"),
        ("feb 29th", "2024-02-29T00", "2024-03-01T00"),
    ],
)
def test_period_has_its_whole_span(text, start, end):
    span = parse_period(text, NOW, BERLIN).get_span(BERLIN)
    assert [format_iso(timestamp, BERLIN)[:13] for timestamp in span] == [start, end]


@pytest.mark.parametrize("text", ["999999w", "999999999s 99999d"])
def test_duration_out_of_range_is_rejected(text):
    with pytest.raises(TimeParseError, match="at most 100 years"):
        parse_duration(text)


@pytest.mark.parametrize("text", ["9999-01-01", "1066-10-14T09:00", "9999w", "5 jan 3000"])
def test_time_out_of_range_is_rejected(text):
    with pytest.raises(TimeParseError, match="between the years 1900 and 2200"):
        parse_time(text, NOW, BERLIN)
