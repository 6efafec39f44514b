"""Sends synthetic days to a `detect` process, and compares its boundaries with the true ones."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date, tzinfo
from itertools import batched, count
from typing import Any

from roomtone.analysis.matching import TOLERANCE_SECONDS, match_boundaries
from roomtone.analysis.progress import ProgressCallback
from roomtone.common.context import AppContext
from roomtone.common.data_directory import DataDirectory
from roomtone.common.times import format_iso, get_day_span
from roomtone.demo.synthetic import Visit
from roomtone.demo.week import HOURS_PER_DAY, DemoDay
from roomtone.operations.edits.apply import apply_edit
from roomtone.operations.edits.names import NamePlace
from roomtone.pipeline.reader import open_reader
from roomtone.services.supervisor import ChildProcess
from roomtone.storage.queries import list_boundaries, list_episodes_at
from roomtone.storage.records import Boundary
from roomtone.storage.timelines import QueryFilter
from roomtone.transport.client import open_sender
from roomtone_device.capture import archive
from roomtone_device.errors import RoomtoneError
from roomtone_device.features.frame import FRAME_SECONDS
from roomtone_device.features.framer import compute_frame
from roomtone_device.features.spectrum import Float32Array
from roomtone_device.protocol.messages import FrameMessage
from roomtone_device.transport.connection import MAX_BATCH_MESSAGES

_START_HOUR = 8
_SENDER_TIMEOUT_SECONDS = 120
# Audio encoding dominates the run time, so only frames this close to an arrival are archived.
_ARCHIVE_BEFORE_SECONDS = 5
_ARCHIVE_AFTER_SECONDS = 20


def run_demo(
    context: AppContext,
    days: Sequence[date],
    progress: ProgressCallback,
    *,
    archive_audio: bool,
) -> list[dict[str, Any]]:
    """Store `days` in a new diary, and return a row for each true or detected boundary."""
    data_directory = context.data_directory
    data_directory.create()
    daily_visits: list[list[Visit]] = []
    detect_process = ChildProcess(
        ["detect", "--data", str(data_directory.root), "--config", os.devnull], quiet=True
    )
    try:
        with open_sender(context, "demo") as sender:
            for day_index, day in enumerate(days):
                origin = get_day_span(day, context.timezone)[0] + _START_HOUR * 3600
                demo_day = DemoDay(day_index)
                daily_visits.append(
                    [
                        Visit(visit.place, origin + visit.start, origin + visit.end)
                        for visit in demo_day.visits
                    ]
                )
                messages = _generate_messages(data_directory, demo_day, origin, archive_audio)
                for batch in batched(messages, MAX_BATCH_MESSAGES, strict=False):
                    sender.send(batch)
                    progress((day_index + batch[-1].offset / 3600 / HOURS_PER_DAY) / len(days))
            if not sender.wait_until_delivered(_SENDER_TIMEOUT_SECONDS):
                raise RoomtoneError(
                    "The demo's `detect` process did not acknowledge all frames within "
                    f"{_SENDER_TIMEOUT_SECONDS} s. Run `roomtone doctor`."
                )
    finally:
        detect_process.request_stop()
        detect_process.wait_for_exit()
    with open_reader(data_directory) as db:
        _name_first_visits(context, db, [visit for day in daily_visits for visit in day])
        boundaries = list_boundaries(db, QueryFilter())
    return compare_boundaries(
        [visit for day in daily_visits for visit in day[1:]], boundaries, context.timezone
    )


def _generate_messages(
    data_directory: DataDirectory,
    day: DemoDay,
    origin: float,
    archive_audio: bool,
) -> Iterator[FrameMessage]:
    key, visits = f"demo-{day.index}", day.visits

    def make_message(offset: float, samples: Float32Array) -> FrameMessage:
        window_start, window_end = (
            offset - _ARCHIVE_AFTER_SECONDS,
            offset + FRAME_SECONDS + _ARCHIVE_BEFORE_SECONDS,
        )
        if archive_audio and any(window_start < visit.start < window_end for visit in visits):
            archive.write_audio(
                archive.get_audio_path(data_directory.audio_directory, key, offset),
                samples,
                origin + offset,
            )
        frame = compute_frame(samples)
        return FrameMessage(
            day.source,
            key,
            origin,
            offset,
            frame.seconds,
            frame.pack(),
            speech_mask=frame.speech_mask,
            fingerprint=frame.fingerprint,
        )

    with ThreadPoolExecutor(2) as pool:
        offsets = count(0, FRAME_SECONDS)
        yield from pool.map(make_message, offsets, day.synthesize_minutes(), buffersize=8)


def _name_first_visits(context: AppContext, db: sqlite3.Connection, visits: list[Visit]) -> None:
    """Name each place at its first visit. Later visits get the name only through recognition."""
    for visit in {visit.place: visit for visit in reversed(visits)}.values():
        for episode in list_episodes_at(db, (visit.start + visit.end) / 2):
            if episode.place_id and episode.place == f"place {episode.place_id}":
                apply_edit(context, NamePlace(episode.place_id, visit.place))


def compare_boundaries(
    arrivals: Sequence[Visit], boundaries: Sequence[Boundary], timezone: tzinfo | None
) -> list[dict[str, Any]]:
    """Return a row per arrival and per unmatched boundary. Both inputs are in time order."""
    matching = match_boundaries(
        [visit.start for visit in arrivals],
        [boundary.start for boundary in boundaries],
        TOLERANCE_SECONDS,
    )
    rows: list[tuple[float, Visit | None, Boundary | None]] = [
        (visit.start, visit, boundaries[matching[index]] if index in matching else None)
        for index, visit in enumerate(arrivals)
    ]
    unmatched_indexes = set(range(len(boundaries))) - set(matching.values())
    rows += [(boundaries[index].start, None, boundaries[index]) for index in unmatched_indexes]
    return [
        {
            "true": format_iso(visit.start, timezone) if visit else None,
            "found": format_iso(boundary.start, timezone) if boundary else None,
            "error": round(boundary.start - visit.start, 1) if visit and boundary else None,
            "true_place": visit and visit.place,
            "place": boundary and boundary.next_place,
        }
        for _, visit, boundary in sorted(rows, key=lambda row: row[0])
    ]
