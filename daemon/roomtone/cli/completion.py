"""Completers for click's `shell_complete=`, which offer the diary's places and sources."""

import sqlite3
from collections.abc import Callable, Iterable

import click

from roomtone.cli.context import get_context
from roomtone.common.text import remove_control_codes
from roomtone.pipeline.reader import open_reader
from roomtone.storage.connection import has_database
from roomtone.storage.places import get_place_names, make_search_key
from roomtone_device.errors import RoomtoneError
lazy from roomtone.storage.sources import list_source_entries


def complete_place(context: click.Context, _: click.Parameter, prefix: str) -> list[str]:
    """Return the names that start with `prefix`, or the number of one that cannot be typed."""
    places = _query_diary(context, lambda db: get_place_names(db).items())
    key = _make_prefix_key(prefix)
    return [
        name if _is_typable(name) else str(place_id)
        for place_id, name in places
        if make_search_key(name).startswith(key)
    ]


def complete_source(context: click.Context, _: click.Parameter, prefix: str) -> list[str]:
    names = (entry.name for entry in _query_diary(context, list_source_entries))
    key = _make_prefix_key(prefix)
    return [name for name in names if _is_typable(name) and make_search_key(name).startswith(key)]


def _make_prefix_key(prefix: str) -> str:
    return make_search_key(f"{prefix}.")[:-1]  # The added character preserves a trailing space.


def _is_typable(name: str) -> bool:
    """Return whether `name` is one line without control codes, and not taken for an option."""
    return " ".join(remove_control_codes(name).split()) == name and not name.startswith("-")


def _query_diary[Row](
    context: click.Context, query: Callable[[sqlite3.Connection], Iterable[Row]]
) -> list[Row]:
    """Return the rows of `query`, or none on an error, whose message would garble the prompt."""
    try:
        with context.scope(cleanup=False):
            data_directory = get_context().data_directory
        if not has_database(data_directory):
            return []
        with open_reader(data_directory) as db:
            return list(query(db))
    except RoomtoneError, OSError, sqlite3.Error:
        return []
