"""The commands `import` and `stays`."""

from dataclasses import asdict
from pathlib import Path

import click

from roomtone.cli.columns import format_iso_time
from roomtone.cli.context import get_context
from roomtone.cli.filters import FilterOptions, add_filter_options
from roomtone.cli.options import parse_time_argument
from roomtone.cli.output import Row, add_output_options, print_rows
from roomtone.common.recorder_time import get_current_time
from roomtone.common.times import format_duration
from roomtone.pipeline.reader import open_reader
from roomtone.storage.places import get_place_names
from roomtone.storage.records import list_field_names
from roomtone.storage.stays import Stay, list_stays
from roomtone_device.errors import RoomtoneError
lazy from roomtone.operations import imports

_DEFAULT_STAY_LIMIT = 20


@click.command("import")
@click.argument(
    "paths",
    nargs=-1,
    required=True,
    metavar="FILE...",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
)
@click.option(
    "--file",
    "upload_path",
    type=click.Path(readable=False, path_type=Path),
    help="The upload that the labels describe. [default: the one with their name]",
)
@click.option("--start", type=parse_time_argument, metavar="TIME", help="The labels' offset 0.")
@click.option("--source", help="Apply the labels to this source only.")
@add_output_options
def import_files(
    paths: tuple[Path, ...],
    upload_path: Path | None,
    start: float | None,
    source: str | None,
    output_format: str | None,
) -> None:
    """Learn places from a GPS track, a calendar or corrected labels.

    Reads GPX, GeoJSON, OwnTracks, iCalendar, Audacity labels, TextGrid, EAF and CSV. Each file is
    one edit, which `undo` reverts. Nothing is looked up online.
    """
    if upload_path and (source or start is not None):
        raise click.UsageError("Give --file without --start or --source.")
    context, rows, errors = get_context(), [], []
    with open_reader(context.data_directory) as db:
        FilterOptions(source=source).resolve(db)
    for path in paths:
        try:
            counts, report = imports.import_file(
                context, path, imports.LabelOptions(source, upload_path, start)
            )
        except RoomtoneError as error:
            errors.append(str(error))
            continue
        rows.append({"path": str(path), **asdict(counts)})
        if not output_format:
            click.echo(imports.describe_import(path, counts, report))
    if output_format:
        print_rows(rows, output_format)
    if errors:
        raise RoomtoneError("\n".join(errors))


@click.command("stays")
@add_filter_options
@add_output_options
def print_stays(filters: FilterOptions, output_format: str | None) -> None:
    """List the imported stays, with their places and coordinates.

    Without a filter, list the latest 20 that have begun.
    """
    if filters.source:
        raise click.UsageError("--source does not apply, because a stay holds for every source.")
    context = get_context()
    with open_reader(context.data_directory) as db:
        selection, names = filters.resolve(db), get_place_names(db)
        if filters == FilterOptions():
            stays = list_stays(db, selection.start, get_current_time(context), _DEFAULT_STAY_LIMIT)
        else:
            stays = list_stays(db, selection.start, selection.end)
    rows = [
        stay.to_dict(context.timezone)
        | {"place": names.get(stay.place_id, f"place {stay.place_id}")}
        for stay in stays
        if selection.matches_place(stay.place_id)
    ]
    print_rows(
        rows,
        output_format,
        format_row=_format_stay,
        empty_message="No stays. `roomtone import` adds them.",
        field_names=[*list_field_names(Stay), "place"],
    )


def _format_stay(row: Row) -> Row:
    has_position = row["latitude"] is not None
    return {
        "from": format_iso_time(row["start"]),
        "length": format_duration(row["seconds"]),
        "kind": row["kind"],
        "place": row["place"],
        "coordinates": f"{row['latitude']:.5f}, {row['longitude']:.5f}" if has_position else None,
        "suggested name": row["suggested_name"],
    }
