"""Conversion between timestamps and local time, and formatting of times and durations.

A timestamp is in Unix seconds. A `timezone` of None means the system timezone.
"""

from datetime import date, datetime, time, timedelta, tzinfo


def get_day_span(day: date, timezone: tzinfo | None) -> tuple[float, float]:
    """Return the timestamps of the midnights that start and end `day`, 23 to 25 hours apart."""
    start = datetime.combine(day, time(), timezone)
    return start.timestamp(), (start + timedelta(days=1)).timestamp()


def to_local_datetime(timestamp: float, timezone: tzinfo | None) -> datetime:
    """Convert `timestamp` to an aware datetime in `timezone`."""
    local_time = datetime.fromtimestamp(timestamp, timezone)
    return local_time if timezone else local_time.astimezone()


def format_iso(timestamp: float | None, timezone: tzinfo | None) -> str | None:
    """Format `timestamp` as ISO 8601 with a UTC offset, to the second. None gives None."""
    return None if timestamp is None else to_local_datetime(round(timestamp), timezone).isoformat()


def format_duration(seconds: float) -> str:
    """Format `seconds` with at most two units: `45 s`, `12 min`, `2 h 05 min`, `3 d 4 h`."""
    minutes = round(seconds / 60)
    if seconds < 59.5:
        return f"{seconds:.0f} s"
    if minutes < 60:
        return f"{minutes} min"
    if minutes < 48 * 60:
        return f"{minutes // 60} h {minutes % 60:02} min"
    return f"{minutes // 1440} d {minutes % 1440 // 60} h"


def format_offset(seconds: float) -> str:
    """Format an offset of `seconds` into a recording as H:MM:SS."""
    rounded = round(seconds)
    return f"{rounded // 3600}:{rounded // 60 % 60:02}:{rounded % 60:02}"
