"""Parsing of the times and durations that users enter.

A timestamp is in Unix seconds. A `timezone` of None means the system timezone.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime, time, tzinfo
from typing import NamedTuple

from roomtone.common.periods import parse_day, parse_named_period
from roomtone.common.times import format_iso, get_day_span, to_local_datetime
from roomtone_device.errors import RoomtoneError
from roomtone_device.timestamps.clock_time import (
    SECONDS_PER_DAY,
    convert_to_24_hour,
    get_fold_timestamps,
    parse_clock_reading,
)

_SECONDS_PER_UNIT = {"s": 1, "m": 60, "h": 3600, "d": SECONDS_PER_DAY, "w": 7 * SECONDS_PER_DAY}
_UNIT_PATTERN = r"s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?"
_QUANTITY_PATTERN = rf"(\d{{1,9}}(?:\.\d+)?) ?({_UNIT_PATTERN}) ?"
_TIME_OF_DAY_PATTERN = re.compile(
    r"(?:(?P<day>.*?) )??(?:at )?(?P<hour>\d\d?)(?P<suffix>(?::\d\d){0,2}) ?(?P<meridiem>[ap]m)?"
)
_MAX_DURATION_YEARS = 100
_MIN_TIMESTAMP = datetime(1900, 1, 1, tzinfo=UTC).timestamp()
_MAX_TIMESTAMP = datetime(2200, 1, 1, tzinfo=UTC).timestamp()
_MAX_INPUT_LENGTH = 100
_MAX_QUOTED_LENGTH = 40


class TimeParseError(RoomtoneError):
    """A time or duration is malformed, or a local time is ambiguous or nonexistent."""


class Period(NamedTuple):
    start: float
    end: float | None = None
    """The end of a week, a month or a part of a day. None for a time, and for a day."""

    @property
    def until(self) -> float:
        """The timestamp that it means at the end of a range. A day means its first midnight."""
        return self.start if self.end is None else self.end

    def get_span(self, timezone: tzinfo | None) -> tuple[float, float]:
        """Return the whole period or, for a time or a day, the day that contains it."""
        if self.end is None:
            return get_day_span(to_local_datetime(self.start, timezone).date(), timezone)
        return self.start, self.end


def parse_duration(text: str) -> float:
    """Convert `text` such as `90s`, `20 min`, `1h30m` or `2 days` to seconds."""
    normalized = _normalize_text(text)
    if len(normalized) > _MAX_INPUT_LENGTH or not re.fullmatch(
        f"(?:{_QUANTITY_PATTERN})+", normalized
    ):
        raise TimeParseError(
            f"Cannot read {text[:_MAX_QUOTED_LENGTH]!r} as a duration. "
            "Expected a form such as 20m, 2h or 1h30m."
        )
    if (seconds := _sum_quantities(normalized)) > _MAX_DURATION_YEARS * 365.25 * SECONDS_PER_DAY:
        raise TimeParseError(
            f"The duration {text[:_MAX_QUOTED_LENGTH]!r} is out of range. "
            f"Give at most {_MAX_DURATION_YEARS} years."
        )
    return seconds


def parse_offset(text: str) -> float:
    """Convert an offset into a recording, such as `0:05:00`, `5m` or `0`, to seconds."""
    if (reading := parse_clock_reading(text)) and reading.seconds is not None:
        return reading.total_seconds
    if reading:
        raise TimeParseError(f"The offset {text!r} is ambiguous. Write it as H:MM:SS, or as 5m.")
    return 0 if text.strip() == "0" else parse_duration(text)


def parse_time(text: str, now: float, timezone: tzinfo | None) -> float:
    """Convert `text` to a timestamp. That of a day or a longer period is its start."""
    return parse_period(text, now, timezone).start


def parse_period(text: str, now: float, timezone: tzinfo | None) -> Period:
    """Convert `text` to a Period, resolving relative times against the timestamp `now`.

    Accept `now`, `2h` (ago), `yesterday`, `last tuesday 15:30`, `9am`, `5 jan 14:00`, `last week`,
    `tuesday afternoon`, and ISO 8601 dates and times.
    """
    normalized, quoted = _normalize_text(text), repr(text[:_MAX_QUOTED_LENGTH])
    problem = f"Cannot read {quoted} as a time."
    with suppress(ValueError, OverflowError, OSError):
        if len(normalized) <= _MAX_INPUT_LENGTH:
            period = _parse_normalized_period(normalized, now, timezone)
            if _MIN_TIMESTAMP <= period.start < _MAX_TIMESTAMP:
                return period
            problem = f"The time {quoted} is not between the years 1900 and 2200."
    raise TimeParseError(
        f"{problem} Expected a form such as 2h, yesterday, 'tuesday 15:30', 'last week', "
        "'5 jan 14:00', 2026-03-02 or 2026-03-02T09:00."
    )


def _normalize_text(text: str) -> str:
    return " ".join(text.lower().split())


def _sum_quantities(text: str) -> float:
    return sum(
        float(number) * _SECONDS_PER_UNIT[unit[0]]
        for number, unit in re.findall(_QUANTITY_PATTERN, text)
    )


def _parse_normalized_period(text: str, now: float, timezone: tzinfo | None) -> Period:
    today = to_local_datetime(now, timezone).date()
    if text == "now" or re.fullmatch(f"(?:{_QUANTITY_PATTERN})+(?:ago)?", text):
        return Period(now - _sum_quantities(text))
    if local_times := parse_named_period(text, today):
        return Period(*(local.replace(tzinfo=timezone).timestamp() for local in local_times))
    match = _TIME_OF_DAY_PATTERN.fullmatch(text)
    if match and (match["suffix"] or match["meridiem"]):
        clock_text = match["hour"] + (match["suffix"] or ":00")
        time_of_day = _parse_time_of_day(clock_text, match["meridiem"])
        day = parse_day((match["day"] or "today").removesuffix(","), today)
        return Period(_resolve_timestamp(datetime.combine(day, time_of_day), timezone))
    with suppress(ValueError):
        return Period(get_day_span(parse_day(text, today), timezone)[0])
    return Period(_resolve_timestamp(datetime.fromisoformat(text.upper()), timezone))


def _parse_time_of_day(clock_text: str, meridiem: str | None) -> time:
    if not (reading := parse_clock_reading(clock_text)):
        raise ValueError(f"invalid clock reading {clock_text!r}")
    hour = reading.hours
    if meridiem:
        hour = convert_to_24_hour(hour, is_afternoon=meridiem == "pm")
    return time(hour, reading.minutes, reading.seconds or 0)


def _resolve_timestamp(local_time: datetime, timezone: tzinfo | None) -> float:
    """Return the timestamp of `local_time`, or raise if a UTC offset change repeats or skips it."""
    first, second = get_fold_timestamps(local_time, timezone)
    if first != second:
        raise TimeParseError(
            f"{local_time} {'is ambiguous' if first < second else 'does not exist'} because the "
            "UTC offset changes. Give it with an offset: "
            f"{format_iso(first, timezone)} or {format_iso(second, timezone)}."
        )
    return first
