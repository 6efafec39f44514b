"""Times the commands that only read, on a day and on ten years."""

import sys
from collections.abc import Iterator
from pathlib import Path

from bench.speed.diaries import LAST_DAY, get_or_create_diary
from bench.speed.timing import ROOMTONE, measure_best_times

_BASELINE_COMMAND = [sys.executable, "-c", "import sqlite_utils, click"]
_QUERIES = (
    "recent",
    f"at {LAST_DAY}T15:00",
    "status",
    "places",
    f"episodes --day {LAST_DAY}",
    "gaps",
    "files",
    f"conversations --day {LAST_DAY}",
    "last Office",
    "trips Home Office",
    f"compare {LAST_DAY}",
    "marks",
    "marks absent",
    "stays",
    "history",
    "review",
    "source list",
    "recording list",
    "clock list",
    "place-audio",
)
_FULL_LISTINGS = "episodes", "conversations"  # These print every row, so one round is enough.


def run_benchmark(scratch_directory: Path) -> Iterator[tuple[str, str]]:
    diaries = [get_or_create_diary(scratch_directory, days) for days in (1, 3650)]
    for query in (*_QUERIES, *_FULL_LISTINGS):
        commands = [[ROOMTONE, *query.split(), "--data", data_path] for data_path in diaries]
        rounds = 1 if query in _FULL_LISTINGS else 3
        baseline, *times = measure_best_times([_BASELINE_COMMAND, *commands], rounds)
        ratios = ", ".join(
            f"{seconds / baseline:.2f}x ({1000 * seconds:.0f} ms)" for seconds in times
        )
        yield f"{query}: a day, ten years", ratios
