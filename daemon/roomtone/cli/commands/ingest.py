"""The commands `ingest` and `retry`, which return once the files are stored."""

from collections.abc import Sequence
from pathlib import Path

import click

from roomtone.cli.columns import format_upload_row
from roomtone.cli.context import get_context
from roomtone.cli.options import parse_time_argument
from roomtone.cli.output import add_output_options, print_rows, show_progress
from roomtone.common.text import sanitize_text
from roomtone.storage.records import Upload, list_field_names
from roomtone_device.errors import RoomtoneError
lazy from roomtone.operations.ingest import ingest_paths, reingest_paths

_PATH_TYPE = click.Path(readable=False, path_type=Path)


@click.command("ingest")
@click.argument("paths", nargs=-1, required=True, type=_PATH_TYPE, metavar="PATH...")
@click.option(
    "--start",
    type=parse_time_argument,
    metavar="TIME",
    help="The start time, overriding file names and tags. Multiple files are concatenated.",
)
@click.option("--source", metavar="NAME", help="The source name. [default: from the directory]")
@add_output_options
def ingest_files(
    paths: tuple[Path, ...], start: float | None, source: str | None, output_format: str | None
) -> None:
    """Add audio files, or directories of them, to the diary."""
    _print_uploads(ingest_paths(get_context(), paths, start, source, show_progress), output_format)


@click.command("retry")
@click.argument("paths", nargs=-1, type=_PATH_TYPE, metavar="[PATH]...")
@add_output_options
def retry_uploads(paths: tuple[Path, ...], output_format: str | None) -> None:
    """Reingest the failed uploads, or the given files."""
    _print_uploads(reingest_paths(get_context(), paths, show_progress), output_format)


def _print_uploads(uploads: Sequence[Upload], output_format: str | None) -> None:
    rows = [upload.to_dict(get_context().timezone) for upload in uploads]
    print_rows(
        rows,
        output_format,
        format_row=format_upload_row,
        empty_message="No upload has failed.",
        field_names=list_field_names(Upload),
    )
    errors = [f"{upload.path}: {upload.reason}" for upload in uploads if upload.state == "failed"]
    if errors:
        raise RoomtoneError("\n".join(map(sanitize_text, errors)))
