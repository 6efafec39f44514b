"""The edit commands. They need no running service."""

import sqlite3
from collections.abc import Collection
from contextlib import AbstractContextManager
from pathlib import Path

import click

from roomtone.cli.columns import format_iso_time
from roomtone.cli.completion import complete_place
from roomtone.cli.context import get_context
from roomtone.cli.editing import apply_and_print
from roomtone.cli.filters import source_option
from roomtone.cli.options import (
    parse_duration_argument,
    parse_penalty_argument,
    parse_time_argument,
)
from roomtone.cli.output import show_progress
from roomtone.cli.record_ids import parse_boundary_id, parse_record_id
from roomtone.common.recorder_time import get_current_time
from roomtone.common.text import sanitize_text
from roomtone.common.times import format_iso
from roomtone.operations.edits.apply import apply_edit, require_database
from roomtone.operations.edits.assignments import AssignEpisode, AssignSpan
from roomtone.operations.edits.boundaries import AddBoundary, MoveBoundary, RemoveBoundary
from roomtone.operations.edits.dates import RedateRecording
from roomtone.operations.edits.names import MergePlaces, NamePlace, UnnamePlace
from roomtone.operations.edits.reach import format_visit_count
from roomtone.pipeline.reader import open_reader
from roomtone.storage.places import list_places, resolve_place_id
from roomtone.storage.queries import get_boundary, list_episodes, list_episodes_at
from roomtone.storage.records import Episode
from roomtone.storage.timelines import QueryFilter, Span
from roomtone.storage.uploads import resolve_upload
from roomtone_device.errors import RoomtoneError
lazy from roomtone.operations.redetect import redetect_boundaries


@click.command("name")
@click.argument("place", shell_complete=complete_place)
@click.argument(
    "name_words", nargs=-1, required=True, metavar="NAME", shell_complete=complete_place
)
@source_option
def name_place(place: str, name_words: tuple[str, ...], source: str | None) -> None:
    """Name a place, for its past and future visits.

    PLACE is its number or name, as `places` lists them, or `here`. If another place has NAME,
    the two are merged.
    """
    with _open_database() as db:
        if place.lower() == "here":
            episodes = list_episodes_at(db, get_current_time(get_context()), source)
            if not episodes:
                raise RoomtoneError(
                    "No episode is in progress, so `here` has no place. "
                    "Give a number from `roomtone places`."
                )
            place = str(_get_only_episode(episodes).place_id)
        place_id = resolve_place_id(db, place)
    _print_place(apply_and_print(NamePlace(place_id, " ".join(name_words))))


@click.command("unname")
@click.argument("words", nargs=-1, required=True, metavar="PLACE", shell_complete=complete_place)
def unname_place(words: tuple[str, ...]) -> None:
    """Remove a place's name. It keeps its visits, under its number."""
    with _open_database() as db:
        place_id = resolve_place_id(db, " ".join(words))
    _print_place(apply_edit(get_context(), UnnamePlace(place_id)))


@click.command("merge")
@click.argument("places", nargs=-1, required=True, shell_complete=complete_place)
@click.argument("into", shell_complete=complete_place)
def merge_places(places: tuple[str, ...], into: str) -> None:
    """Merge places into the last one, by number or name."""
    with _open_database() as db:
        *place_ids, target_id = [resolve_place_id(db, text) for text in (*places, into)]
    _print_place(apply_and_print(MergePlaces(tuple(place_ids), target_id)))


@click.command("assign")
@click.argument("subject", metavar="EPISODE|TIME")
@click.argument("words", nargs=-1, required=True, metavar="PLACE", shell_complete=complete_place)
@click.option(
    "--until", type=parse_time_argument, metavar="TIME", help="Assign exactly from TIME to this."
)
@click.option(
    "--only", "is_exception", is_flag=True, help="This visit only: learn nothing from it."
)
@source_option
def assign_place(
    subject: str,
    words: tuple[str, ...],
    until: float | None,
    is_exception: bool,
    source: str | None,
) -> None:
    """Say where you were. Similar sounds on other days follow.

    Without --until, this assigns one episode, given by its id (e12) or by a time within it. PLACE
    is a name, which may be new, or a number.
    """
    place = " ".join(words)
    edit: AssignSpan | AssignEpisode
    with _open_database() as db:
        if until is not None:
            start = parse_time_argument(subject)
            if until <= start:
                raise click.UsageError("--until must be later than TIME.")
            episodes = list_episodes(db, QueryFilter(start, until, source))
            timeline = _get_only_episode({e.source: e for e in episodes}.values()).timeline
            edit = AssignSpan(Span(timeline, start, until), place, is_exception)
        elif (episode_id := parse_record_id(subject, "episode")) is not None:
            edit = AssignEpisode(episode_id, place, is_exception)
        else:
            episode = _get_episode_at(db, parse_time_argument(subject), source)
            edit = AssignEpisode(episode.id, place, is_exception)
    _print_place(apply_and_print(edit))


@click.group("boundary")
def edit_boundary() -> None:
    """Add, move or remove a boundary."""


@edit_boundary.command("add")
@click.argument("time_text", metavar="TIME")
@click.option("--file", type=Path, help="TIME is an offset, such as 1h20m, into this upload.")
@source_option
def add_boundary(time_text: str, file: Path | None, source: str | None) -> None:
    """Add a boundary that the detector missed."""
    with _open_database() as db:
        if file:
            recording, _ = resolve_upload(db, file)
            timestamp = recording.start + parse_duration_argument(time_text)
            timeline = recording.timeline
        else:
            timestamp = parse_time_argument(time_text)
            timeline = _get_episode_at(db, timestamp, source).timeline
    apply_and_print(AddBoundary(timeline, timestamp))


@edit_boundary.command("move")
@click.argument("boundary_id", type=parse_boundary_id, metavar="ID")
@click.argument("time_text", metavar="TIME")
def move_boundary(boundary_id: int, time_text: str) -> None:
    """Move a boundary, by the ID that `recent` lists.

    In an undated file, TIME is an offset, such as 1h20m.
    """
    with _open_database() as db:
        is_dated = get_boundary(db, boundary_id).dated
    timestamp = parse_time_argument(time_text) if is_dated else parse_duration_argument(time_text)
    apply_and_print(MoveBoundary(boundary_id, timestamp))


@edit_boundary.command("remove")
@click.argument("boundary_id", type=parse_boundary_id, metavar="ID")
def remove_boundary(boundary_id: int) -> None:
    """Remove a boundary, by the ID that `recent` lists."""
    apply_and_print(RemoveBoundary(boundary_id))


@click.command("redate")
@click.argument("file", type=Path)
@click.argument("start", type=parse_time_argument, required=False)
@click.option(
    "--earlier", type=parse_duration_argument, metavar="DURATION", help="Move the start earlier."
)
@click.option(
    "--later", type=parse_duration_argument, metavar="DURATION", help="Move the start later."
)
@click.option("--undated", is_flag=True, help="Remove the start time.")
def redate_upload(
    file: Path, start: float | None, earlier: float | None, later: float | None, undated: bool
) -> None:
    """Correct the start time of an upload."""
    if sum(value is not None for value in (start, earlier, later, undated or None)) != 1:
        raise click.UsageError("Give exactly one of START, --earlier, --later and --undated.")
    with _open_database() as db:
        recording, path = resolve_upload(db, file)
    if start is None and not undated:
        if recording.origin is None:
            raise RoomtoneError(f"{file} has no date to shift. Give its START.")
        start = recording.origin + (later or 0) - (earlier or 0)
    start_text = format_iso_time(format_iso(start, get_context().timezone))
    apply_edit(get_context(), RedateRecording(recording.key, start))
    message = f"{path} now starts {start_text}." if start else f"{path} is now undated."
    click.echo(sanitize_text(message))


@click.command("redetect")
@click.option(
    "--penalty", type=parse_penalty_argument, metavar="X", help="Above 1 gives fewer boundaries."
)
def rerun_detection(penalty: float | None) -> None:
    """Recompute the boundaries from the stored frames.

    Edits are kept. The penalty also applies to new frames, until the next
    `redetect` or a change in the config file.
    """
    context = get_context()
    with show_progress("Detecting") as progress:
        previous_count, boundary_count = redetect_boundaries(
            context, penalty or context.config.detection.penalty, progress
        )
    click.echo(f"{boundary_count} boundaries; there were {previous_count}.")


def _open_database() -> AbstractContextManager[sqlite3.Connection]:
    require_database(get_context())
    return open_reader(get_context().data_directory)


def _get_episode_at(db: sqlite3.Connection, timestamp: float, source: str | None) -> Episode:
    return _get_only_episode(list_episodes_at(db, timestamp, source))


def _get_only_episode(episodes: Collection[Episode]) -> Episode:
    """Require `episodes`, which has one for each source, to have exactly one."""
    if not episodes:
        raise RoomtoneError("Nothing was recorded at that time. See `roomtone episodes`.")
    if len(episodes) > 1:
        sources = " and ".join(episode.source for episode in episodes)
        raise RoomtoneError(f"{sources} were recording at that time. Choose one with --source.")
    return next(iter(episodes))


def _print_place(place_id: int) -> None:
    with _open_database() as db:
        for place in list_places(db, QueryFilter(place_ids=(place_id,))):
            visits = format_visit_count(place.visits)
            click.echo(sanitize_text(f"{place.label}: {visits}, {place.seconds / 3600:.1f} hours."))
