import pytest

from roomtone_device.timestamps.quiet_hours import parse_daily_span


@pytest.mark.parametrize(
    ("text", "expected"),
    [("22:00-07:00", (1320, 420)), (" 9.30 – 24:00 ", (570, 1440)), ("0:00-0:01", (0, 1))],
)
def test_valid_range_is_parsed_to_minutes(text, expected):
    assert parse_daily_span(text) == expected


@pytest.mark.parametrize(
    "text", ["", "22:00", "22-7", "7:00-7:00", "24:00-1:00", "1:00-24:01", "1:00:30-2:00"]
)
def test_invalid_range_is_rejected(text):
    with pytest.raises(ValueError, match="22:00-07:00"):
        parse_daily_span(text)
