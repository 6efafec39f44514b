"""Parsing of days and named periods, such as `last tuesday`, `5 jan` and `last week`.

All text is lower case with single spaces, and all results are in local time.
"""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta

_WEEKDAYS = "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
)
# {name: (first hour, end hour)}. A night ends on the next day.
_DAY_PARTS = {"morning": (6, 12), "afternoon": (12, 18), "evening": (18, 24), "night": (21, 30)}
_SYNONYMS = {"last night": "yesterday night", "tonight": "today night"}
_DAY_OF_MONTH = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_YEAR = r"(?:,? (?P<year>[0-9]{4}))?"
_DATE_PATTERNS = (
    rf"{_DAY_OF_MONTH} (?P<month>[a-z]+){_YEAR}",
    rf"(?P<month>[a-z]+) {_DAY_OF_MONTH}{_YEAR}",
)
_MAX_LEAP_INTERVAL_YEARS = 8


def parse_day(text: str, today: date) -> date:
    """Return the latest day up to `today` that `text` can mean, or raise ValueError."""
    if text in ("today", "yesterday"):
        return today - timedelta(text == "yesterday")
    if (weekday := _find_name(text.removeprefix("last "), _WEEKDAYS)) is not None:
        latest = today - timedelta(text.startswith("last "))
        return latest - timedelta((latest.weekday() - weekday) % 7)
    for pattern in _DATE_PATTERNS:
        match = re.fullmatch(pattern, text)
        if match and (month := _find_name(match["month"], _MONTHS)) is not None:
            if match["year"]:
                return date(int(match["year"]), month + 1, int(match["day"]))
            return _find_latest_date(month + 1, int(match["day"]), today)
    return date.fromisoformat(text)


def parse_named_period(text: str, today: date) -> tuple[datetime, datetime] | None:
    """Return the start and end of a week, a month or a part of a day, or None for other `text`."""
    midnight = datetime.combine(today, time())
    if text in ("this week", "last week"):
        start = midnight - timedelta(today.weekday() + 7 * (text == "last week"))
        return start, start + timedelta(7)
    if text in ("this month", "last month"):
        start = (midnight.replace(day=1) - timedelta(text == "last month")).replace(day=1)
        return start, (start + timedelta(31)).replace(day=1)
    day_text, _, part = _SYNONYMS.get(text, text).rpartition(" ")
    if part not in _DAY_PARTS:
        return None
    day = today if day_text in ("", "this") else parse_day(day_text, today)
    start, end = (datetime.combine(day, time()) + timedelta(hours=h) for h in _DAY_PARTS[part])
    return start, end


def _find_name(text: str, names: tuple[str, ...]) -> int | None:
    """Return the index of the name that `text` spells or abbreviates to three letters or more."""
    matches = (index for index, name in enumerate(names) if name.startswith(text))
    return next(matches, None) if len(text) >= 3 else None


def _find_latest_date(month: int, day: int, today: date) -> date:
    for years_ago in range(_MAX_LEAP_INTERVAL_YEARS + 1):
        with suppress(ValueError):
            if (candidate := date(today.year - years_ago, month, day)) <= today:
                return candidate
    raise ValueError(f"month {month} has no day {day}")
