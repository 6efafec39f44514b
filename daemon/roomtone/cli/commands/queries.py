"""The query commands. They need no running service, and never block on a writer."""

import json
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain

import click

from roomtone.cli import columns
from roomtone.cli.completion import complete_place
from roomtone.cli.context import get_context
from roomtone.cli.filters import (
    FilterOptions,
    add_filter_options,
    add_time_and_source_options,
    resolve_place_ids,
    source_option,
)
from roomtone.cli.options import limit_option, parse_time_argument
from roomtone.cli.output import Row, add_output_options, print_records, print_rows
from roomtone.common.data_directory import DataDirectory
from roomtone.common.text import sanitize_text
from roomtone.common.times import format_iso
from roomtone.export.audio_locator import iter_audio_segments
from roomtone.pipeline.reader import open_reader
from roomtone.storage.connection import begin_snapshot, has_database
from roomtone.storage.gaps import list_gaps
from roomtone.storage.places import list_places
from roomtone.storage.queries import (
    get_changes_since,
    iter_boundaries,
    iter_episodes,
    list_episodes_at,
    matches_filter,
)
from roomtone.storage.records import Boundary, Episode, Gap, Place, Upload, list_field_names
from roomtone.storage.settings import get_revision
from roomtone.storage.timelines import QueryFilter
from roomtone.storage.uploads import list_uploads

_DEFAULT_BOUNDARY_LIMIT = 20
_POLL_INTERVAL_SECONDS = 0.25
_POINT_QUERY_SECONDS = 0.001  # The span of the filter that stands for a single timestamp.


@click.command("recent")
@limit_option
@click.option("--follow", "-f", is_flag=True, help="Keep printing new and changed boundaries.")
@click.option("--all", "include_withdrawn", is_flag=True, help="Include withdrawn boundaries.")
@click.option(
    "--left",
    "left_places",
    metavar="PLACE",
    shell_complete=complete_place,
    multiple=True,
    help="Only departures from this place.",
)
@click.option(
    "--entered",
    "entered_places",
    metavar="PLACE",
    shell_complete=complete_place,
    multiple=True,
    help="Only arrivals at this place.",
)
@add_filter_options
@add_output_options
def list_recent_boundaries(
    limit: int | None,
    follow: bool,
    include_withdrawn: bool,
    left_places: tuple[str, ...],
    entered_places: tuple[str, ...],
    filters: FilterOptions,
    output_format: str | None,
) -> None:
    """List the latest boundaries.

    The limit is 20, unless -n or a time filter is given.
    """
    if follow and output_format == "csv":
        raise click.UsageError("--follow does not support --csv. Use --json, or neither.")
    context = get_context()
    with open_reader(context.data_directory) as db:
        begin_snapshot(db)  # Otherwise --follow could miss or repeat a concurrent change.
        query_filter = replace(
            filters.resolve(db),
            left_place_ids=resolve_place_ids(db, left_places),
            entered_place_ids=resolve_place_ids(db, entered_places),
        )
        revision = get_revision(db)
        if limit is None and query_filter.is_unbounded:
            limit = _DEFAULT_BOUNDARY_LIMIT
        boundaries = iter_boundaries(
            db, query_filter, limit=limit, include_withdrawn=include_withdrawn
        )
        if not follow:
            print_records(
                Boundary, boundaries, output_format, columns.format_boundary_row, "No boundaries."
            )
            return
        stored_boundaries = list(boundaries)
    changes = _poll_boundary_changes(context.data_directory, query_filter, revision)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with suppress(KeyboardInterrupt):
        for boundary in chain(stored_boundaries, changes):
            _print_boundary_line(boundary.to_dict(context.timezone), output_format)


def _poll_boundary_changes(
    data_directory: DataDirectory, query_filter: QueryFilter, revision: int
) -> Iterator[Boundary]:
    """Yield each boundary that changes after `revision` and matches `query_filter`, endlessly."""
    while not has_database(data_directory):
        time.sleep(_POLL_INTERVAL_SECONDS)
    with open_reader(data_directory) as db:
        while True:
            changes = get_changes_since(db, revision)
            for record in changes:
                if isinstance(record, Boundary) and matches_filter(db, record, query_filter):
                    yield record
            revision = max((record.revision for record in changes), default=revision)
            time.sleep(_POLL_INTERVAL_SECONDS)


def _print_boundary_line(row: Row, output_format: str | None) -> None:
    if output_format == "json":
        click.echo(json.dumps(row))
    else:
        cells = (str(cell) for cell in columns.format_boundary_row(row).values() if cell)
        click.echo(sanitize_text("  ".join(cells)))


@click.command("episodes")
@limit_option
@add_filter_options
@add_output_options
def print_episodes(limit: int | None, filters: FilterOptions, output_format: str | None) -> None:
    """List the spans between boundaries, and their places."""
    context = get_context()
    with open_reader(context.data_directory) as db:
        episodes = iter_episodes(db, filters.resolve(db), limit=limit)
        print_records(Episode, episodes, output_format, columns.format_episode_row, "No episodes.")


@click.command("places")
@add_filter_options
@add_output_options
def print_places(filters: FilterOptions, output_format: str | None) -> None:
    """List the places, with their visit counts and total hours."""
    context = get_context()
    with open_reader(context.data_directory) as db:
        places = list_places(db, filters.resolve(db))
    print_records(Place, places, output_format, columns.format_place_row, "No places.")


@click.command("at")
@click.argument("time_words", nargs=-1, required=True, metavar="TIME")
@source_option
@add_output_options
def print_episodes_at(
    time_words: tuple[str, ...], source: str | None, output_format: str | None
) -> None:
    """Show the episode and the audio file at a time.

    Examples of TIME: now, 2h, 15:30, tuesday 3pm, 2026-03-02T15:30.
    """
    timestamp = parse_time_argument(" ".join(time_words))
    context = get_context()
    iso_time = format_iso(timestamp, context.timezone)
    rows = []
    with open_reader(context.data_directory) as db:
        point = FilterOptions(timestamp, timestamp + _POINT_QUERY_SECONDS, source).resolve(db)
        for episode in list_episodes_at(db, timestamp, source):
            span = episode.span._replace(start=point.start, end=point.end)
            segment = next(iter_audio_segments(db, context.data_directory, span), None)
            rows.append(
                {
                    "time": iso_time,
                    **episode.to_dict(context.timezone),
                    "audio": segment and str(segment.path),
                    "audio_offset": segment and round(segment.offset, 1),
                }
            )
        gap_causes = [] if rows else sorted({gap.cause for gap in list_gaps(db, point)})
    cause_text = f" ({', '.join(gap_causes)})" if gap_causes else ""
    message = f"Nothing was recorded at {columns.format_iso_time(iso_time)}{cause_text}."
    print_rows(
        rows,
        output_format,
        format_row=columns.format_episode_audio_row,
        empty_message=message,
        field_names=["time", *list_field_names(Episode), "audio", "audio_offset"],
    )


@click.command("gaps")
@add_time_and_source_options
@add_output_options
def print_gaps(filters: FilterOptions, output_format: str | None) -> None:
    """List the spans without frames, and their causes."""
    context = get_context()
    with open_reader(context.data_directory) as db:
        gaps = list_gaps(db, filters.resolve(db))
    print_records(Gap, gaps, output_format, columns.format_gap_row, "No gaps.")


@click.command("files")
@add_output_options
def print_uploads(output_format: str | None) -> None:
    """List every upload, with its state and start time."""
    context = get_context()
    with open_reader(context.data_directory) as db:
        uploads = list_uploads(db)
    print_records(Upload, uploads, output_format, columns.format_upload_row, "No uploads.")
