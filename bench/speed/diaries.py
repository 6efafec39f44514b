"""Synthetic databases of any number of unbroken days, ending at `END_TIMESTAMP`."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from copy import replace
from pathlib import Path

from roomtone.demo import synthetic
from roomtone.operations.edits.apply import apply_edit
from roomtone.operations.edits.names import NamePlace
from roomtone.pipeline.writer import open_writer
from roomtone.storage.marks import insert_mark
from roomtone_device.protocol.messages import FrameMessage
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY
from tests.support.diaries import make_context, make_features, make_frame_messages, store_messages

END_TIMESTAMP = 1_798_761_600  # 2027-01-01T00:00:00Z
LAST_DAY = "2026-12-31"
_PROCESSED_DAY_COUNTS = 73, 19, 1
_NAMES = "Home", "Bus", "Office"
_MARK_INTERVAL_SECONDS = 6 * 3600
_CONVERSATION_INTERVAL_FRAMES = 90
# Older frames have empty features, which saves 9 GB in ten years. No command here reads them.
_FEATURE_SECONDS = 730 * SECONDS_PER_DAY
_TIME_COLUMNS = "origin", "booted", "start", "end", "sampled_end", "time"
_ID_COLUMNS = "id", "recording_id", "span_id"
_REPLICATED_TABLES = (
    *("recordings", "frames", "speech", "boundaries", "segments", "episodes"),
    *("fingerprints", "sound_spans", "span_samples", "conversations", "corrections", "marks"),
)


def make_day_features(seed: int) -> list[bytes]:
    visits = synthetic.generate_itinerary(seed, 24)
    return make_features(
        *((visit.place, round(visit.end / 60) - round(visit.start / 60)) for visit in visits)
    )


def get_or_create_diary(scratch_directory: Path, day_count: int) -> Path:
    """Return a cached data directory with three named places, conversations and marks."""
    data_path = scratch_directory / f"diary-{day_count}"
    if data_path.exists():
        return data_path
    processed_count = next(count for count in _PROCESSED_DAY_COUNTS if day_count % count == 0)
    if processed_count == day_count:
        _process_days(data_path, day_count)
    else:
        shutil.copytree(get_or_create_diary(scratch_directory, processed_count), data_path)
        with closing(sqlite3.connect(data_path / "diary.db")) as db:
            _replicate_rows(db, processed_count * SECONDS_PER_DAY, day_count // processed_count)
        with open_writer(make_context(data_path)) as writer:
            writer.run_deferred()
    return data_path


def _process_days(data_path: Path, day_count: int) -> None:
    store_messages(data_path, *_generate_days(day_count))
    for place_id, name in enumerate(_NAMES, 1):
        apply_edit(make_context(data_path), NamePlace(place_id, name))
    first_start = END_TIMESTAMP - day_count * SECONDS_PER_DAY
    with closing(sqlite3.connect(data_path / "diary.db")) as db, db:
        for timestamp in range(first_start + 600, END_TIMESTAMP, _MARK_INTERVAL_SECONDS):
            insert_mark(db, timestamp, f"An idea for the talk, number {timestamp % 9973}")


def _generate_days(day_count: int) -> Iterator[list[FrameMessage]]:
    for day in range(day_count):
        start = END_TIMESTAMP - (day_count - day) * SECONDS_PER_DAY
        boot = {"boot_id": f"boot-{day_count - 1 - day}", "boot_time": start}  # The last is 0.
        frames = make_frame_messages(make_day_features(day), f"day-{day}", start, **boot)
        yield [
            replace(
                frame, speech_mask=2**60 - 1 if index % _CONVERSATION_INTERVAL_FRAMES < 5 else 0
            )
            for index, frame in enumerate(frames)
        ]


def _replicate_rows(db: sqlite3.Connection, period_seconds: int, repetition_count: int) -> None:
    """Copy all rows to earlier dates, which is much faster than running detection on them."""
    db.execute("PRAGMA journal_mode = OFF")
    db.execute("PRAGMA synchronous = OFF")
    id_step = 1_000_000  # The copies get negative ids, so that ids still increase with time.
    for table in _REPLICATED_TABLES:
        db.execute(f"CREATE TEMP TABLE original AS SELECT * FROM {table}")
        names = [column[1] for column in db.execute(f"PRAGMA table_info({table})")]
        for index in range(repetition_count - 1, 0, -1):
            expressions = {name: f"{name} - {index * period_seconds}" for name in _TIME_COLUMNS}
            expressions |= {name: f"{name} - {index * id_step}" for name in _ID_COLUMNS}
            expressions |= {name: f"{name} || '-{index}'" for name in ("key", "boot")}
            if index * period_seconds >= _FEATURE_SECONDS:
                expressions["features"] = expressions["spectrum"] = "x''"
            columns = ", ".join(expressions.get(name, name) for name in names)
            db.execute(f"INSERT INTO {table} SELECT {columns} FROM original")
        db.execute("DROP TABLE original")
    added_seconds = (repetition_count - 1) * period_seconds
    db.execute("UPDATE stretches SET start = start - ?", (added_seconds,))
    db.execute(
        "INSERT INTO deferred_spans SELECT timeline, start, end, 'clustering' FROM stretches"
    )
    db.execute(
        """UPDATE places SET (visits, seconds, measured_visits, speech_seconds) =
           (SELECT count(*), total(end - start), count(speech_seconds), total(speech_seconds)
            FROM episodes WHERE place_id = places.id)"""
    )
    db.commit()
    db.execute("PRAGMA journal_mode = WAL")
