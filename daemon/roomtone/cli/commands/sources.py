"""The commands that list and edit sources and recordings. `undo` reverts each edit."""

from pathlib import Path

import click

from roomtone.cli import columns
from roomtone.cli.completion import complete_source
from roomtone.cli.context import get_context
from roomtone.cli.editing import apply_and_print
from roomtone.cli.filters import FilterOptions, source_option
from roomtone.cli.output import add_output_options, print_records, show_progress
from roomtone.cli.record_ids import parse_record_id
from roomtone.common.text import sanitize_text
from roomtone.operations.edits.recordings import (
    MoveRecording,
    RemoveRecording,
    RemoveSource,
    RenameSource,
)
from roomtone.operations.edits.relinking import find_moved_uploads
from roomtone.pipeline.reader import open_reader
from roomtone.storage.recordings import list_recordings_by_id
from roomtone.storage.sources import (
    RecordingEntry,
    SourceEntry,
    list_recording_entries,
    list_source_entries,
)
from roomtone.storage.uploads import resolve_upload
from roomtone_device.errors import RoomtoneError

_recording_argument = click.argument("recording", metavar="ID|FILE")


@click.group("source")
def edit_source() -> None:
    """List, rename, merge, remove or restore sources."""


@edit_source.command("list")
@add_output_options
def print_sources(output_format: str | None) -> None:
    """List the sources, with their recording counts and former names."""
    context = get_context()
    with open_reader(context.data_directory) as db:
        entries = list_source_entries(db)
    print_records(SourceEntry, entries, output_format, columns.format_source_row, "No sources.")


@edit_source.command("rename")
@click.argument("source", shell_complete=complete_source)
@click.argument("name")
def rename_source(source: str, name: str) -> None:
    """Rename SOURCE, or merge it into the source that has NAME."""
    apply_and_print(RenameSource(source, name))
    click.echo(sanitize_text(f"New recordings of “{source}” will be stored there too."))


@edit_source.command("remove")
@click.argument("source", shell_complete=complete_source)
def remove_source(source: str) -> None:
    """Hide every recording of SOURCE. Nothing is erased."""
    apply_and_print(RemoveSource(source))


@edit_source.command("restore")
@click.argument("source", shell_complete=complete_source)
def restore_source(source: str) -> None:
    """Restore every removed recording of SOURCE."""
    apply_and_print(RemoveSource(source, is_removed=False))


@click.group("recording")
def edit_recording() -> None:
    """List, move, remove or restore recordings."""


@edit_recording.command("list")
@click.option("-n", "limit", type=click.IntRange(0, 10**9), metavar="N", help="Only the latest N.")
@click.option("--removed", "is_removed", is_flag=True, help="List the removed recordings instead.")
@source_option
@add_output_options
def print_recordings(
    limit: int | None, is_removed: bool, source: str | None, output_format: str | None
) -> None:
    """List the uploads and microphone runs, with their ids."""
    context = get_context()
    with open_reader(context.data_directory) as db:
        FilterOptions(source=source).resolve(db)  # Raises if the source is unknown.
        limit = -1 if limit is None else limit
        entries = list_recording_entries(db, source, is_removed=is_removed, limit=limit)
    print_records(
        RecordingEntry,
        reversed(entries),
        output_format,
        columns.format_recording_row,
        "No recordings.",
    )


@edit_recording.command("move")
@_recording_argument
@click.argument("source", shell_complete=complete_source)
def move_recording(recording: str, source: str) -> None:
    """Move a recording to SOURCE, which may be new."""
    if (stored_source := apply_and_print(MoveRecording(_get_key(recording), source))) != source:
        click.echo(sanitize_text(f"It is stored under “{stored_source}”."))


@edit_recording.command("remove")
@_recording_argument
def remove_recording(recording: str) -> None:
    """Hide a recording. Nothing is erased."""
    apply_and_print(RemoveRecording(_get_key(recording)))


@edit_recording.command("restore")
@_recording_argument
def restore_recording(recording: str) -> None:
    """Restore a removed recording."""
    apply_and_print(RemoveRecording(_get_key(recording), is_removed=False))


@click.command("relink")
@click.argument("paths", nargs=-1, required=True, type=Path)
def relink_uploads(paths: tuple[Path, ...]) -> None:
    """Find moved uploads among these files and directories, by content."""
    with show_progress("Comparing") as report_progress:
        edit = find_moved_uploads(get_context(), paths, report_progress)
    apply_and_print(edit)


def _get_key(text: str) -> str:
    """Return the key of the recording whose id, such as r12, or upload path is `text`."""
    with open_reader(get_context().data_directory) as db:
        if (recording_id := parse_record_id(text, "recording")) is None:
            return resolve_upload(db, Path(text), include_removed=True)[0].key
        if matches := list_recordings_by_id(db, [recording_id]):
            return matches[0].key
    raise RoomtoneError(f"There is no recording {text}. `roomtone recording list` lists them.")
