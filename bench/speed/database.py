"""CPU time of the commands that write: edits, imports, late changes, `redetect` and backups."""

import json
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import count
from pathlib import Path

from bench.speed.cpu_time import format_milliseconds, measure_call, measure_command
from bench.speed.diaries import END_TIMESTAMP, LAST_DAY, get_or_create_diary
from bench.speed.timing import format_times
from roomtone.pipeline import intake
from roomtone.pipeline.writer import open_writer
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY
from tests.support import evidence
from tests.support.audio_files import encode_wav, make_stepped_tone
from tests.support.diaries import MONDAY, make_context, make_features, make_upload_messages

_TEN_DAYS_BACK = "2026-12-22"
# Each is undone afterwards.
_EDITS = {
    "mark": f"mark --at {LAST_DAY}T15:00 Note",
    "name, a new name": "name 1 House",
    "assign": f"assign {LAST_DAY}T15:00 Garden",
    "assign --until": f"assign {LAST_DAY}T15:00 Garden --until {LAST_DAY}T16:00",
    "source rename": "source rename microphone belt",
    "clock redate": f"clock redate boot-0 {LAST_DAY}T01:00",
    "boundary add": f"boundary add {LAST_DAY}T15:00:30",
}
# A usual file has a day's track, or 200 events.
_IMPORT_SCALES = 1, 10


def run_benchmark(scratch_directory: Path) -> Iterator[tuple[str, str]]:
    yield from _measure_late_changes(scratch_directory)
    yield from _measure_short_files(scratch_directory)
    diaries = [get_or_create_diary(scratch_directory, days) for days in (1, 3650)]
    for label, edit in _EDITS.items():
        yield f"{label}: a day, ten years", _measure_edit(diaries, *edit.split())
    for label, path in _write_import_files(scratch_directory):
        yield f"import, {label}: a day, ten years", _measure_edit(diaries, "import", path)
    yield from _measure_whole_diary_commands(scratch_directory)


def _format_cpu_times(times: Iterable[float]) -> str:
    return f"{format_times(list(times))} of CPU"


def _copy_diary(scratch_directory: Path, day_count: int) -> Path:
    path = get_or_create_diary(scratch_directory, day_count)
    return shutil.copytree(path, path.with_name(f"{path.name}-edited"))


def _measure_edit(diaries: list[Path], *arguments: object) -> str:
    times, undo_times = (
        [measure_command(path, *command) for path in diaries] for command in (arguments, ["undo"])
    )
    return f"{_format_cpu_times(times)}; undo {format_times(undo_times)}"


def _measure_late_changes(scratch_directory: Path) -> Iterator[tuple[str, str]]:
    upload_path = scratch_directory / "late.wav"
    upload_path.write_bytes(encode_wav(make_stepped_tone(120)))
    commands = {
        "forget": f"forget {_TEN_DAYS_BACK}T12:00 {_TEN_DAYS_BACK}T12:20 --yes".split(),
        "late upload": ["ingest", upload_path, "--start", _TEN_DAYS_BACK, "--source", "microphone"],
    }
    for label, command in commands.items():
        times = []
        for day_count in (19, 190):
            path = _copy_diary(scratch_directory, day_count)
            _open_gap(path)
            times.append(measure_command(path, *command))
            shutil.rmtree(path)
        yield f"{label} ten days back: 19 days, 190", _format_cpu_times(times)


def _open_gap(data_path: Path) -> None:
    """Start the recording of ten days back 2 min later, which the detector run still bridges."""
    with closing(sqlite3.connect(data_path / "diary.db")) as db, db:
        [(recording_id,)] = db.execute(
            "SELECT id FROM recordings WHERE origin = ?", (END_TIMESTAMP - 10 * SECONDS_PER_DAY,)
        )
        db.execute("DELETE FROM frames WHERE recording_id = ? AND offset >= 86280", (recording_id,))
        db.execute(
            """UPDATE recordings SET origin = origin + 120, seconds = 86280, frames = 1438
               WHERE id = ?""",
            (recording_id,),
        )


def _measure_short_files(scratch_directory: Path) -> Iterator[tuple[str, str]]:
    features, indices, times = make_features(("Home", 24)), count(), []
    with open_writer(make_context(scratch_directory / "short-files")) as writer:

        def store_next_file() -> None:
            index = next(indices)
            start, frame = MONDAY + 60 * index, features[index % len(features)]
            for message in make_upload_messages([frame], f"f{index}", start):
                intake.store_messages(writer, [message])

        for added_count in (200, 1780):
            measure_call(lambda n=added_count: [store_next_file() for _ in range(n)], rounds=1)
            times.append(measure_call(lambda: [store_next_file() for _ in range(20)], 1) / 20)
    yield "one more file in an episode: of 200, of 2,000", format_milliseconds(times)


def _write_import_files(directory: Path) -> Iterator[tuple[str, Path]]:
    """Yield files that end on the last day. A track has a position every 5 s."""
    end_minute = (END_TIMESTAMP - MONDAY) // 60
    sites = evidence.HOME, evidence.OFFICE, evidence.CAFE
    for scale in _IMPORT_SCALES:
        minutes = [end_minute - index / 12 for index in range(scale * 1440 * 12, 0, -1)]
        fixes = [(minute, *sites[int(minute // 160) % 3]) for minute in minutes]
        messages = (
            {"_type": "location", "tst": round(MONDAY + 60 * minute), "lat": lat, "lon": lon}
            for minute, lat, lon in fixes
        )
        starts = [end_minute - 480 * index for index in range(1, 200 * scale + 1)]
        events = [
            evidence.make_event(start, start, start + 60, f"LOCATION:Room {'ABCDEFG'[start % 7]}")
            for start in starts
        ]
        labels = [
            f"{evidence.format_minute(start)},{evidence.format_minute(start + 30)},Home"
            for start in range(end_minute - scale * 1440, end_minute, 60)
        ]
        for label, suffix, text in (
            (f"GPX of {len(fixes):,} points", "gpx", evidence.make_gpx(fixes)),
            (f"OwnTracks of {len(fixes):,}", "jsonl", "\n".join(map(json.dumps, messages))),
            (f"{len(events):,} events", "ics", evidence.make_calendar(*events)),
            (f"{len(labels)} labels", "csv", "\n".join(["start,end,place", *labels])),
        ):
            (path := directory / f"import.{suffix}").write_text(text)
            yield label, path


def _measure_whole_diary_commands(scratch_directory: Path) -> Iterator[tuple[str, str]]:
    """Time the commands that read every frame or visit, on a day and a year."""
    diaries = [_copy_diary(scratch_directory, days) for days in (1, 365)]
    backup_paths = [scratch_directory / f"backup-{path.name}.db" for path in diaries]
    for command in (["backup"], ["restore", "--yes"]):
        pairs = zip(diaries, backup_paths, strict=True)
        times = [measure_command(path, *command, backup_path) for path, backup_path in pairs]
        yield f"{command[0]}: a day, a year", _format_cpu_times(times)
    yield "name, stating every visit: a day, a year", _measure_edit(diaries, "name", 4, "Park")
    times = [measure_command(path, "redetect") for path in diaries]
    yield "redetect: a day, a year", _format_cpu_times(times)
    for path in diaries:
        shutil.rmtree(path)
