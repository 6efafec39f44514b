"""Daily time ranges, such as 22:00-07:00, in which capture is muted."""

import re
from collections.abc import Iterable
from datetime import datetime

from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY, parse_clock_reading

_MINUTES_PER_DAY = SECONDS_PER_DAY // 60


def parse_daily_span(text: str) -> tuple[int, int]:
    """Return the start and end of the range `text`, in minutes after midnight."""
    match [parse_clock_reading(part) for part in re.split("[-–]", text)]:
        case [start, end] if start and end and start.seconds is None and end.seconds is None:
            start_minute, end_minute = start.total_seconds // 60, end.total_seconds // 60
            is_within_day = start_minute < _MINUTES_PER_DAY and end_minute <= _MINUTES_PER_DAY
            if is_within_day and start_minute != end_minute:
                return start_minute, end_minute
    raise ValueError(f'{text!r} is not a daily time range; write it as "22:00-07:00"')


def is_in_quiet_hours(spans: Iterable[str], local_time: datetime) -> bool:
    minute = local_time.hour * 60 + local_time.minute
    return any(
        start <= minute < end if start < end else not end <= minute < start
        for start, end in map(parse_daily_span, spans)
    )
