"""Times the storage queries and the diary API in-process, which excludes start-up."""

from collections.abc import Iterator
from contextlib import ExitStack
from datetime import UTC, date
from functools import partial
from pathlib import Path

from bench.speed.cpu_time import format_milliseconds, measure_call
from bench.speed.diaries import END_TIMESTAMP, LAST_DAY, get_or_create_diary
from roomtone.api.diary import Diary
from roomtone.common.data_directory import DataDirectory
from roomtone.operations.review import list_questions
from roomtone.operations.summaries import compare_weeks
from roomtone.pipeline.reader import open_reader
from roomtone.storage.conversations import list_conversations
from roomtone.storage.marks import search_marks
from roomtone.storage.timelines import QueryFilter
from roomtone.storage.visits import list_last_transitions, list_trips

_ALL = QueryFilter()
_UNVISITED = QueryFilter(place_ids=(999,))
_QUERIES = {
    "last": lambda db: list_last_transitions(db, 1, _ALL),
    "trips": lambda db: list_trips(db, 1, 3, _ALL),
    "compare": lambda db: compare_weeks(db, date.fromisoformat(LAST_DAY), END_TIMESTAMP, UTC, _ALL),
    "review": list_questions,
    "marks": lambda db: search_marks(db, "", _ALL, 50),
    "marks, a common word": lambda db: search_marks(db, "idea", _ALL, 50),
    "marks, no match": lambda db: search_marks(db, "absent", _ALL, 50),
    "marks, at a rare place": lambda db: search_marks(db, "", _UNVISITED, 50),
    "conversations, at a rare place": lambda db: list_conversations(db, _UNVISITED, limit=20),
    "API list_places": lambda db: Diary(db, UTC).list_places(),
    **{
        f"API {name}, the last day": lambda db, name=name: getattr(Diary(db, UTC), name)(
            since=LAST_DAY
        )
        for name in ("list_episodes", "list_boundaries", "list_gaps", "read_frames")
    },
}


def run_benchmark(scratch_directory: Path) -> Iterator[tuple[str, str]]:
    paths = [get_or_create_diary(scratch_directory, days) for days in (1, 365, 3650)]
    with ExitStack() as stack:
        readers = [stack.enter_context(open_reader(DataDirectory(path))) for path in paths]
        for label, query in _QUERIES.items():
            times = [measure_call(partial(query, db), rounds=3) for db in readers]
            yield f"{label}: a day, a year, ten", format_milliseconds(times)
