"""The view model of the day and file views: one timeline on a horizontal time axis."""

import math
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, groupby

from roomtone.common.data_directory import DataDirectory
from roomtone.export.audio_locator import iter_audio_segments
from roomtone.export.clips import MAX_CLIP_SECONDS, merge_audio_ranges
from roomtone.export.selection import get_recorded_span
from roomtone.export.time_axis import UTC_OFFSET_STEP_SECONDS, Tick, TimeAxis
from roomtone.storage.conversations import find_conversation_after, list_conversations_in_span
from roomtone.storage.queries import list_boundaries_in_span, list_episodes_in_span
from roomtone.storage.records import Boundary, Conversation, Episode, Gap
from roomtone.storage.timelines import TIME_EPSILON, Span
from roomtone.web.period import OngoingGap, Period
from roomtone_device.features.frame import FRAME_SECONDS

# Frames arrive once a minute, so an episode that ends this close to now is still in progress.
_MAX_ONGOING_AGE_SECONDS = 150
_MAX_TICK_COUNT = 26


@dataclass(frozen=True)
class EpisodeView:
    """An episode, with `start` and `end` clipped to the displayed span."""

    episode: Episode
    start: float
    end: float
    boundary: Boundary | None
    """The boundary at the start of the episode."""
    has_audio: bool
    is_ongoing: bool

    @property
    def clip_span(self) -> Span:
        """The whole episode, or its displayed part if the whole is too long for one clip."""
        span = self.episode.span
        is_too_long = span.end - span.start > MAX_CLIP_SECONDS
        return Span(span.timeline, self.start, self.end) if is_too_long else span


@dataclass(frozen=True)
class TimeScale:
    """Maps `span` to the width of a panel."""

    span: Span
    axis: TimeAxis

    def get_fraction(self, timestamp: float) -> float:
        """Return the position of `timestamp` within `span`, clipped to [0, 1]."""
        _, start, end = self.span
        return round((min(max(timestamp, start), end) - start) / (end - start), 6)

    @property
    def ticks(self) -> list[Tick]:
        return self.axis.compute_ticks(self.span.start, self.span.end, _MAX_TICK_COUNT)


@dataclass(frozen=True)
class TimelineView(TimeScale):
    recorded_span: Span
    """The part of `span` from the first episode to the last."""
    episode_views: list[EpisodeView]
    gaps: list[Gap]
    audio_ranges: list[tuple[float, float]]
    """These extend beyond `span` where an episode does."""
    conversations: list[Conversation]
    later_conversation: Conversation | None
    """The first one on a later day."""

    def has_audio_in(self, span: Span) -> bool:
        return any(start < span.end and end > span.start for start, end in self.audio_ranges)

    def has_audio_at(self, timestamp: float) -> bool:
        return any(start <= timestamp < end for start, end in self.audio_ranges)

    @property
    def rows(self) -> list[EpisodeView | Gap]:
        return sorted([*self.episode_views, *self.gaps], key=lambda row: row.start)

    @property
    def has_partial_audio(self) -> bool:
        audio_seconds = sum(
            max(min(end, self.span.end) - max(start, self.span.start), 0)
            for start, end in self.audio_ranges
        )
        return 0 < audio_seconds < self.recorded_seconds - FRAME_SECONDS

    @property
    def recorded_seconds(self) -> int:
        """The total episode duration. It is in the image URL, so new frames cause a reload."""
        return round(sum(view.end - view.start for view in self.episode_views))

    @property
    def client_data(self) -> dict[str, object]:
        """The JSON object that timeline.js reads."""
        return {
            "key": self.span.timeline,
            "start": self.span.start,
            "end": self.span.end,
            "isDated": self.axis.is_dated,
            "audioRanges": self.audio_ranges,
            "clockIntervals": self._list_clock_intervals(),
        }

    def _list_clock_intervals(self) -> list[tuple[int, float, str]]:
        """Return (first timestamp, UTC offset, fold suffix) for each change of the last two.

        The browser's timezone may differ from the configured one.
        """
        times = [self.span.start, self.span.end, *chain.from_iterable(self.audio_ranges)]
        step = UTC_OFFSET_STEP_SECONDS
        timestamps = range(int(min(times) // step * step), int(max(times)) + step, step)
        intervals = groupby(
            timestamps,
            lambda timestamp: (
                self.axis.get_utc_offset(timestamp),
                self.axis.get_fold_suffix(timestamp),
            ),
        )
        return [(next(group), offset, suffix) for (offset, suffix), group in intervals]


def build_overview(period: Period, axis: TimeAxis) -> TimeScale:
    """Return the scale that all sources of the day `period` share."""
    start = max(period.episodes[0].start, period.start)
    end = max(episode.end for episode in period.episodes)
    day_span = Span("", period.start, period.end)
    return TimeScale(_extend_to_whole_hours(start, end, day_span), axis)


def build_timeline_view(
    db: sqlite3.Connection,
    data_directory: DataDirectory,
    full_span: Span,
    axis: TimeAxis,
    gaps: Sequence[Gap],
    now: float,
) -> TimelineView | None:
    """Return the view of the recorded part of `full_span`, or None if it has no episode."""
    episodes = list_episodes_in_span(db, full_span)
    if not episodes:
        return None
    recorded_span = get_recorded_span(episodes, full_span.start, full_span.end)
    ongoing_gap = next((gap for gap in gaps if isinstance(gap, OngoingGap)), None)
    span = recorded_span
    if axis.is_dated:
        displayed_end = max(recorded_span.end, ongoing_gap.end if ongoing_gap else 0)
        span = _extend_to_whole_hours(recorded_span.start, displayed_end, full_span)
    # Playback follows the first and last episodes across midnight.
    playable_span = get_recorded_span(
        episodes, full_span.start - MAX_CLIP_SECONDS, full_span.end + MAX_CLIP_SECONDS
    )
    audio_ranges = merge_audio_ranges(iter_audio_segments(db, data_directory, playable_span))
    inclusive_span = recorded_span._replace(start=recorded_span.start - TIME_EPSILON)
    boundaries_by_start = {
        boundary.start: boundary for boundary in list_boundaries_in_span(db, inclusive_span)
    }
    episode_views = []
    for episode in episodes:
        start, end = max(episode.start, span.start), min(episode.end, span.end)
        is_last = episode is episodes[-1] and episode.end <= full_span.end and not ongoing_gap
        is_recent = axis.is_dated and abs(now - episode.end) < _MAX_ONGOING_AGE_SECONDS
        has_audio = any(
            audio_start < end and audio_end > start for audio_start, audio_end in audio_ranges
        )
        boundary = boundaries_by_start.get(episode.start)
        episode_views.append(
            EpisodeView(episode, start, end, boundary, has_audio, is_ongoing=is_last and is_recent)
        )
    # Omit "not recording" gaps before the first episode and after the last.
    displayed_gaps = [
        gap
        for gap in gaps
        if gap.cause != "not recording" or recorded_span.start < gap.end < recorded_span.end
    ]
    return TimelineView(
        span,
        axis,
        recorded_span,
        episode_views,
        displayed_gaps,
        audio_ranges,
        list_conversations_in_span(db, full_span),
        find_conversation_after(db, full_span.timeline, full_span.end),
    )


def _extend_to_whole_hours(start: float, end: float, day_span: Span) -> Span:
    """Round `start` and `end` outwards within `day_span`, so that today's scale changes hourly."""
    start = day_span.start + 3600 * math.floor((start - day_span.start) / 3600)
    end = day_span.start + 3600 * math.ceil((end - day_span.start) / 3600)
    return Span(day_span.timeline, start, min(end, day_span.end))
