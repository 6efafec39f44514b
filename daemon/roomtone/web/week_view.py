"""The view model of the week view: a column for each day, on a vertical axis of local hours."""

import math
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo

import numpy as np

from roomtone.common.times import get_day_span
from roomtone.storage.records import Episode, Gap
from roomtone.web.period import OngoingGap, Period

_MIN_DISPLAYED_HOURS = 8


@dataclass(frozen=True)
class CalendarBlock:
    entry: Episode | Gap
    start_hour: float
    end_hour: float


@dataclass(frozen=True)
class DayColumn:
    day: date
    start: float
    end: float
    sources: list[str]
    """The sources that recorded on `day`. Each has a lane of the column."""
    episode_blocks: list[CalendarBlock]
    gap_blocks: list[CalendarBlock]
    current_hour: float | None
    """None unless `day` is today."""


@dataclass(frozen=True)
class WeekView:
    columns: list[DayColumn]
    hours: range
    """The displayed hours, which cover every episode of the week."""

    def get_fraction(self, hour: float) -> float:
        """Return the position of `hour` within `hours`, where 0 is the top and 1 the bottom."""
        return round((hour - self.hours.start) / len(self.hours), 5)


def build_week_view(monday: date, timezone: tzinfo | None, period: Period, now: float) -> WeekView:
    days = (monday + timedelta(day_index) for day_index in range(7))
    columns = [_build_day_column(day, timezone, period, now) for day in days]
    blocks = [block for column in columns for block in column.episode_blocks]
    blocks += [
        block
        for column in columns
        for block in column.gap_blocks
        if isinstance(block.entry, OngoingGap)
    ]
    start_hour = min((math.floor(block.start_hour) for block in blocks), default=9)
    end_hour = max((math.ceil(block.end_hour) for block in blocks), default=17)
    end_hour = min(max(end_hour, start_hour + _MIN_DISPLAYED_HOURS), 24)
    return WeekView(columns, range(min(start_hour, end_hour - _MIN_DISPLAYED_HOURS), end_hour))


def _build_day_column(day: date, timezone: tzinfo | None, period: Period, now: float) -> DayColumn:
    start, end = get_day_span(day, timezone)
    hour_starts = (datetime.combine(day, time(hour), timezone).timestamp() for hour in range(24))
    hour_edges = [*hour_starts, end]

    def convert_to_hour(timestamp: float) -> float:
        # Interpolation compresses a repeated DST hour into one row, so blocks do not overlap.
        return float(np.interp(timestamp, hour_edges, range(25)))

    def build_block(entry: Episode | Gap) -> CalendarBlock:
        return CalendarBlock(entry, convert_to_hour(entry.start), convert_to_hour(entry.end))

    episodes = [
        episode for episode in period.episodes if episode.start < end and episode.end > start
    ]
    sources = sorted({episode.source for episode in episodes})
    gaps = [
        gap
        for gap in period.gaps
        if gap.source in sources and start < gap.start < end and gap.end < end
    ]
    return DayColumn(
        day,
        start,
        end,
        sources,
        list(map(build_block, episodes)),
        list(map(build_block, gaps)),
        convert_to_hour(now) if start <= now < end else None,
    )
