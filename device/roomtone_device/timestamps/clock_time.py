"""Clock readings: parsing H:MM:SS, 12-hour times, and local times at a change of UTC offset."""

import re
from datetime import datetime, tzinfo
from typing import NamedTuple

SECONDS_PER_DAY = 86_400

_CLOCK_PATTERN = re.compile(r"(\d{1,4})[:.]([0-5]\d)(?:[:.]([0-5]\d))?")


class ClockReading(NamedTuple):
    hours: int
    """Not limited to 23, because offsets into a recording have the same form."""
    minutes: int
    seconds: int | None

    @property
    def total_seconds(self) -> int:
        return 3600 * self.hours + 60 * self.minutes + (self.seconds or 0)


def parse_clock_reading(text: str) -> ClockReading | None:
    """Parse H:MM or H:MM:SS, with colons or points. Return None if `text` has another form."""
    match = _CLOCK_PATTERN.fullmatch(text.strip())
    return match and ClockReading(int(match[1]), int(match[2]), int(match[3]) if match[3] else None)


def convert_to_24_hour(hour: int, *, is_afternoon: bool) -> int:
    """Convert the `hour` of a 12-hour clock. A value above 12 is returned unchanged."""
    return hour % 12 + 12 * is_afternoon if hour <= 12 else hour


def get_fold_timestamps(local_time: datetime, timezone: tzinfo | None) -> tuple[float, float]:
    """Return the Unix times of `local_time` with fold 0 and fold 1 (PEP 495).

    They are equal for an unambiguous time. The first is smaller for a repeated time, and larger
    for a skipped one. `timezone` (None for the system's) applies only if `local_time` is naive.
    """
    aware = local_time.replace(tzinfo=local_time.tzinfo or timezone)
    return aware.replace(fold=0).timestamp(), aware.replace(fold=1).timestamp()
