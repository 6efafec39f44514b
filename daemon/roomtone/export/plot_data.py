"""Loads the data of a plot: a day or an upload from the database, or an audio file."""

import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, tzinfo
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from roomtone.common.context import AppContext
from roomtone.common.recorder_time import get_current_time
from roomtone.common.times import get_day_span, to_local_datetime
from roomtone.export.selection import get_recorded_span, load_frames, rank_sources
from roomtone.export.spectrogram import resample_statistics
from roomtone.export.time_axis import TimeAxis
from roomtone.storage.queries import (
    find_recorded_time_before,
    list_boundaries_in_span,
    list_episodes_in_span,
)
from roomtone.storage.recordings import Recording
from roomtone.storage.records import Episode
from roomtone.storage.timelines import Span, get_source_timeline
from roomtone_device.errors import RoomtoneError
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY
lazy from roomtone.analysis.label import Label
lazy from roomtone.analysis.labels import MIN_UNIX_TIMESTAMP, extract_boundary_times
lazy from roomtone.analysis.segment import segment_frames
lazy from roomtone_device.audio.frames import read_frames
lazy from roomtone_device.settings import DirectorySettings
lazy from roomtone_device.timestamps.start_time import FileMetadata, resolve_start_time
lazy from roomtone_device.timestamps.tags import Tags

_TITLE_DATE_FORMAT = "%A %-d %B %Y"


@dataclass(frozen=True)
class PlotData:
    """The content of one plot. All times are in the coordinates of `axis`."""

    title: str
    axis: TimeAxis
    start: float
    end: float
    statistics: NDArray[np.float32]
    """Shape (statistics, bands, columns)."""
    boundaries: Sequence[tuple[float, str]]
    """(timestamp, state) pairs."""
    episodes: Sequence[Episode] = ()


def find_latest_day(db: sqlite3.Connection, context: AppContext) -> date:
    timestamp = find_recorded_time_before(db, get_current_time(context) + SECONDS_PER_DAY)
    if timestamp is None:
        raise RoomtoneError(
            "The diary has no dated episodes. Give a FILE, or `roomtone ingest` one."
        )
    return to_local_datetime(timestamp, context.timezone).date()


def load_day(
    db: sqlite3.Connection,
    day: date,
    source: str | None,
    timezone: tzinfo | None,
    report_warning: Callable[[str], None],
) -> PlotData:
    """Load `day` for `source`, which defaults to the source with the longest duration."""
    start, end = get_day_span(day, timezone)
    sources = rank_sources(db, start, end)
    if not source and len(sources) > 1:
        report_warning(f"Plotting {sources[0]}. Use --source for {', '.join(sources[1:])}.")
    source = source or next(iter(sources), "")
    episodes = list_episodes_in_span(db, Span(get_source_timeline(source), start, end))
    title = f"{day:{_TITLE_DATE_FORMAT}}" + (f", {source}" if len(sources) > 1 else "")
    axis = TimeAxis(is_dated=True, timezone=timezone)
    return _load_span(db, get_recorded_span(episodes, start, end), title, axis)


def load_upload(
    db: sqlite3.Connection, recording: Recording, path: Path, timezone: tzinfo | None
) -> PlotData:
    axis = TimeAxis(is_dated=recording.origin is not None, timezone=timezone)
    return _load_span(db, recording.span, _format_file_title(path, recording.start, axis), axis)


def analyze_file(
    context: AppContext, path: Path, start: float | None, report_progress: Callable[[float], None]
) -> PlotData:
    """Compute frames and boundaries for `path` in memory. The result has no episodes.

    `start` defaults to the timestamp in the file's name, if it has one.
    """
    frames = list(read_frames(path, report_progress))
    if start is None:
        metadata = FileMetadata(path.name, Tags())
        start = resolve_start_time(
            metadata, DirectorySettings(), context.timezone, get_current_time(context)
        ).start
    axis = TimeAxis(is_dated=start is not None, timezone=context.timezone)
    start, seconds = start or 0, frames[-1].start + frames[-1].seconds
    boundaries = [
        (start + boundary.offset, "confirmed")
        for boundary in segment_frames(frames, context.config.detection.penalty)
    ]
    title, statistics = (
        _format_file_title(path, start, axis),
        resample_statistics(frames, 0, seconds),
    )
    return PlotData(title, axis, start, start + seconds, statistics, boundaries)


def convert_labels_to_times(labels: list[Label], data: PlotData) -> list[float]:
    """Return the boundary times of `labels`, which are timestamps or offsets from `data.start`."""
    if not labels or labels[0].start < MIN_UNIX_TIMESTAMP:
        offsets = extract_boundary_times(labels, 0, data.end - data.start)
        return [data.start + offset for offset in offsets]
    if not data.axis.is_dated:
        raise RoomtoneError("The marks are dates, but the file has no start time. Give --start.")
    return extract_boundary_times(labels, data.start, data.end)


def _load_span(db: sqlite3.Connection, span: Span, title: str, axis: TimeAxis) -> PlotData:
    statistics = resample_statistics(load_frames(db, span), span.start, span.end)
    boundaries = [
        (boundary.start, boundary.state) for boundary in list_boundaries_in_span(db, span)
    ]
    episodes = list_episodes_in_span(db, span)
    return PlotData(title, axis, span.start, span.end, statistics, boundaries, episodes)


def _format_file_title(path: Path, start: float, axis: TimeAxis) -> str:
    if not axis.is_dated:
        return path.name
    return f"{path.name}, {to_local_datetime(start, axis.timezone):{_TITLE_DATE_FORMAT}}"
