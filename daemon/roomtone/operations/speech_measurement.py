"""Measures speech and fingerprints that stored frames lack, by reading their audio again."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from roomtone.common.context import AppContext
from roomtone.common.times import format_duration
from roomtone.export.audio_locator import iter_audio_segments
from roomtone.export.clips import extract_samples
from roomtone.operations.edits.apply import require_database
from roomtone.pipeline.intake import add_missing_features
from roomtone.pipeline.writer import Writer, open_writer
from roomtone.storage.frames import list_unmeasured_extents
from roomtone.storage.recordings import Recording, list_recordings
from roomtone.storage.timelines import QueryFilter, Span
from roomtone_device.audio.errors import UnreadableAudioError
from roomtone_device.features.frame import FRAME_SECONDS, SAMPLE_RATE
from roomtone_device.features.framer import MIN_FRAME_SAMPLES, compute_frame
from roomtone_device.protocol.messages import FrameMessage

log = logging.getLogger(__name__)

_BATCH_SECONDS = 900  # Of audio in memory, and in one transaction.

type _Extent = tuple[float, float]
"""The offset and the length of a frame."""


@dataclass
class MeasurementResult:
    measured_seconds: float = 0
    seconds_without_audio: float = 0

    def describe(self) -> str:
        sentences = []
        if self.measured_seconds:
            duration = format_duration(self.measured_seconds)
            sentences.append(f"Measured speech and fingerprints in {duration} of audio.")
        if self.seconds_without_audio:
            duration = format_duration(self.seconds_without_audio)
            sentences.append(f"{duration} has no readable audio here, and stays not measured.")
        return " ".join(sentences) or "No frame is left to measure."


def measure_speech(
    context: AppContext,
    query_filter: QueryFilter,
    report_progress: Callable[[float], None] = lambda fraction: None,
) -> MeasurementResult:
    """Measure the frames in the time range and sources of `query_filter`. Progress is 0 to 1."""
    require_database(context)
    result = MeasurementResult()
    with open_writer(context) as writer:
        batches = list(_iter_batches(writer, query_filter))
        for index, (recording, extents) in enumerate(batches, 1):
            try:
                messages = list(_measure_frames(writer, recording, extents))
            except UnreadableAudioError as error:
                log.warning("Skipped unreadable audio: %s", error)
                messages = []
            with writer.begin_transaction():
                add_missing_features(writer, recording.key, messages)
            measured_seconds = sum(message.seconds for message in messages)
            result.measured_seconds += measured_seconds
            result.seconds_without_audio += (
                sum(seconds for _, seconds in extents) - measured_seconds
            )
            report_progress(index / len(batches))
        writer.run_deferred()
    return result


def _iter_batches(
    writer: Writer, query_filter: QueryFilter
) -> Iterator[tuple[Recording, list[_Extent]]]:
    for recording in list_recordings(writer.db):
        if query_filter.sources and recording.source not in query_filter.sources:
            continue
        if recording.is_removed or (recording.origin is None and not query_filter.is_unbounded):
            continue
        offsets = (
            query_filter.start - recording.start - FRAME_SECONDS,
            query_filter.end - recording.start,
        )
        extents = list_unmeasured_extents(writer.db, recording.id, *offsets)
        for _, batch in groupby(extents, lambda extent: extent[0] // _BATCH_SECONDS):
            yield recording, list(batch)


def _measure_frames(
    writer: Writer, recording: Recording, extents: list[_Extent]
) -> Iterator[FrameMessage]:
    """Yield the optional features of each of `extents` whose audio is on this machine."""
    first_offset, start = extents[0][0], recording.start
    span = Span(recording.timeline, start + first_offset, start + sum(extents[-1]))
    if not (segments := list(iter_audio_segments(writer.db, writer.data_directory, span))):
        return
    samples = np.concatenate(list(extract_samples(segments, span)))
    for offset, seconds in extents:
        if any(0 <= start + offset + seconds / 2 - s.start < s.seconds for s in segments):
            index = round((offset - first_offset) * SAMPLE_RATE)
            minute = samples[index : index + round(seconds * SAMPLE_RATE)]
            frame = compute_frame(minute) if len(minute) >= MIN_FRAME_SAMPLES else None
            yield FrameMessage(
                *(recording.source, recording.key, recording.origin, offset, seconds, b""),
                speech_mask=frame.speech_mask if frame else 0,
                fingerprint=frame.fingerprint if frame else None,
            )
