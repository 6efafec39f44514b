"""In-process queries and edits, which are quicker than a command for each."""

from roomtone.common.data_directory import DataDirectory
from roomtone.operations.edits.apply import apply_edit
from roomtone.operations.edits.assignments import AssignSpan
from roomtone.pipeline.reader import open_reader
from roomtone.storage.queries import list_boundaries, list_episodes
from roomtone.storage.timelines import QueryFilter, Span
from tests.support.diaries import MONDAY, make_context


def get_episodes(data_path):
    with open_reader(DataDirectory(data_path)) as db:
        return list_episodes(db, QueryFilter())


def get_boundaries(data_path, **options):
    with open_reader(DataDirectory(data_path)) as db:
        return list_boundaries(db, QueryFilter(), **options)


def get_visits(data_path):
    """Return the place of each episode, and its start in minutes after MONDAY."""
    return [(e.place, round((e.start - MONDAY) / 60)) for e in get_episodes(data_path)]


def make_span(start_minute, end_minute, source="microphone"):
    return Span(f"source:{source}", MONDAY + 60 * start_minute, MONDAY + 60 * end_minute)


def assign_minutes(data_path, start_minute, end_minute, place, **options):
    edit = AssignSpan(make_span(start_minute, end_minute), place, **options)
    return apply_edit(make_context(data_path), edit)
