"""Deletes the archived audio of places that keep none."""

import sqlite3
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path

from roomtone.pipeline.scope import merge_nearby_spans
from roomtone.storage.frames import iter_frames_overlapping
from roomtone.storage.place_audio import list_spans_without_audio
from roomtone.storage.recordings import get_recording
from roomtone.storage.timelines import Span
from roomtone_device.capture.archive import get_audio_path
from roomtone_device.system.files import shred_file


def shred_place_audio(db: sqlite3.Connection, audio_directory: Path, spans: Iterable[Span]) -> None:
    """Shred each archived minute in `spans` that overlaps a visit to a place without audio."""
    get_cached_recording = cache(partial(get_recording, db))
    for span in merge_nearby_spans(span for span in spans if span.end > span.start):
        for visit in list_spans_without_audio(db, span):
            for frame in iter_frames_overlapping(db, visit):
                key = get_cached_recording(frame.recording_id).key
                shred_file(get_audio_path(audio_directory, key, frame.offset))
