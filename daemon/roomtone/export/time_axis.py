"""Time labels and ticks: local time on a dated timeline, offsets on an undated one."""

import math
from dataclasses import dataclass
from datetime import tzinfo
from typing import NamedTuple

from roomtone.common.times import format_duration, format_offset, to_local_datetime
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY, get_fold_timestamps

# Every UTC offset is a multiple of 15 minutes.
UTC_OFFSET_STEP_SECONDS = 900
_TICK_INTERVALS_SECONDS = (10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200)


class Tick(NamedTuple):
    timestamp: float
    label: str


@dataclass(frozen=True)
class TimeAxis:
    is_dated: bool
    """True if timestamps are Unix times, False if they are offsets into a file."""
    timezone: tzinfo | None

    def format_precise(self, timestamp: float) -> str:
        if not self.is_dated:
            return format_offset(timestamp)
        return self._format_local_time(timestamp, "%H:%M:%S")

    def format_short(self, timestamp: float) -> str:
        """Format `timestamp` without seconds, unless it is an offset."""
        if not self.is_dated:
            return format_offset(timestamp)
        return self._format_local_time(timestamp, "%H:%M")

    def format_length(self, start: float, end: float) -> str:
        """Format the time from `start` to `end` so that it agrees with `format_short` of both."""
        if not self.is_dated or end - start < 60:
            return format_duration(end - start)
        return format_duration(60 * (round(end) // 60 - round(start) // 60))

    def get_fold_suffix(self, timestamp: float) -> str:
        """Return a space and the timezone abbreviation if the local time occurs twice, else ""."""
        if not self.is_dated:
            return ""
        local_time = to_local_datetime(timestamp, self.timezone)
        occurrences = set(get_fold_timestamps(local_time.replace(tzinfo=None), self.timezone))
        return f" {local_time.tzname()}" if len(occurrences) > 1 else ""

    def _format_local_time(self, timestamp: float, time_format: str) -> str:
        local_time = to_local_datetime(round(timestamp), self.timezone)
        return local_time.strftime(time_format) + self.get_fold_suffix(round(timestamp))

    def format_date(self, timestamp: float) -> str:
        return f"{to_local_datetime(timestamp, self.timezone):%-d %b}"

    def get_utc_offset(self, timestamp: float) -> float:
        """Return the UTC offset at `timestamp` in seconds, or 0 on an undated axis."""
        offset = to_local_datetime(timestamp, self.timezone).utcoffset() if self.is_dated else None
        return offset.total_seconds() if offset else 0

    def compute_ticks(self, start: float, end: float, max_count: int) -> list[Tick]:
        """Return ticks at round local times, dividing the span into at most `max_count` intervals.

        At a DST transition, a repeated time gets two ticks and a skipped time gets none.
        """
        min_interval = (end - start) / max_count
        interval = next(
            (seconds for seconds in _TICK_INTERVALS_SECONDS if seconds >= min_interval),
            SECONDS_PER_DAY * math.ceil(min_interval / SECONDS_PER_DAY),
        )
        format_label = self.format_short if interval >= 60 else self.format_precise
        if self.is_dated and interval >= SECONDS_PER_DAY:
            format_label = self.format_date
        stride = math.gcd(interval, UTC_OFFSET_STEP_SECONDS)
        return [
            Tick(timestamp, format_label(timestamp))
            for timestamp in range(math.ceil(start / stride) * stride, math.floor(end) + 1, stride)
            if (timestamp + self.get_utc_offset(timestamp)) % interval == 0
        ]
