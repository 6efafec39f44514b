"""The commands `last`, `trips` and `compare`."""

import click

from roomtone.cli.columns import format_row_time
from roomtone.cli.completion import complete_place
from roomtone.cli.context import get_context
from roomtone.cli.filters import FilterOptions, add_time_and_source_options, source_option
from roomtone.cli.options import parse_duration_argument, parse_time_argument
from roomtone.cli.output import Row, add_output_options, print_records
from roomtone.common.recorder_time import get_current_time
from roomtone.common.times import format_duration, to_local_datetime
from roomtone.operations.summaries import WeekComparison, compare_weeks, get_monday, summarize_trips
from roomtone.pipeline.reader import open_reader
from roomtone.storage.places import resolve_place_id
from roomtone.storage.records import mark_guess
from roomtone.storage.visits import (
    DEFAULT_MAX_TRIP_SECONDS,
    PlaceTransition,
    Trip,
    list_last_transitions,
    list_trips,
)


@click.command("last")
@click.argument(
    "place_words", nargs=-1, required=True, metavar="PLACE", shell_complete=complete_place
)
@add_time_and_source_options
@add_output_options
def print_last_transitions(
    place_words: tuple[str, ...], filters: FilterOptions, output_format: str | None
) -> None:
    """Show when you last arrived at a place, and last left it."""
    context = get_context()
    with open_reader(context.data_directory) as db:
        place_id = resolve_place_id(db, " ".join(place_words))
        transitions = list_last_transitions(db, place_id, filters.resolve(db))
    print_records(
        PlaceTransition,
        transitions,
        output_format,
        _format_transition,
        "No arrival or departure was recorded.",
    )


@click.command("trips")
@click.argument("origin", metavar="FROM", shell_complete=complete_place)
@click.argument("destination", metavar="TO", shell_complete=complete_place)
@click.option(
    "--within",
    "max_seconds",
    type=parse_duration_argument,
    metavar="DURATION",
    help="The longest interval that counts as a trip. [default: 3h]",
)
@add_time_and_source_options
@add_output_options
def print_trips(
    origin: str,
    destination: str,
    max_seconds: float | None,
    filters: FilterOptions,
    output_format: str | None,
) -> None:
    """List the trips from one place to another, and their lengths.

    Without --since or --day, list those in the 90 days up to the last visit to TO.
    """
    context = get_context()
    max_seconds = DEFAULT_MAX_TRIP_SECONDS if max_seconds is None else max_seconds
    with open_reader(context.data_directory) as db:
        origin_id, destination_id = (resolve_place_id(db, text) for text in (origin, destination))
        trips = list_trips(db, origin_id, destination_id, filters.resolve(db), max_seconds)
    print_records(
        Trip, trips, output_format, _format_trip, f"No trips within {format_duration(max_seconds)}."
    )
    if trips and not output_format:
        click.echo(f"\n{summarize_trips(trips)}")


@click.command("compare")
@click.argument("day_words", nargs=-1, metavar="[DAY]")
@source_option
@add_output_options
def print_week_comparison(
    day_words: tuple[str, ...], source: str | None, output_format: str | None
) -> None:
    """Compare this week's hours at each place with last week's.

    DAY, such as 'last week' or 2026-03-02, selects another week. A week that is not over is
    compared with the same part of the week before.
    """
    context = get_context()
    now = get_current_time(context)
    timestamp = parse_time_argument(" ".join(day_words)) if day_words else now
    day = to_local_datetime(timestamp, context.timezone).date()
    with open_reader(context.data_directory) as db:
        selection = FilterOptions(source=source).resolve(db)
        comparisons = compare_weeks(db, day, now, context.timezone, selection)

    is_unfinished = get_monday(day) == get_monday(to_local_datetime(now, context.timezone).date())
    previous_heading = "same part of the week before" if is_unfinished else "week before"

    def format_comparison(row: Row) -> Row:
        cells = {
            "place": row["place"],
            f"hours, week of {get_monday(day)}": f"{row['hours']:.1f}",
            previous_heading: f"{row['previous_hours']:.1f}",
            "change": f"{row['change_hours']:+z.1f}",
        }
        if is_unfinished:
            cells["whole week before"] = f"{row['previous_total_hours']:.1f}"
        return cells

    print_records(
        WeekComparison,
        comparisons,
        output_format,
        format_comparison,
        f"Nothing was recorded in the week of {get_monday(day)}, or the one before.",
    )


def _format_transition(row: Row) -> Row:
    bound, preposition = ("by", "from") if row["event"] == "arrived" else ("after", "for")
    other_place = mark_guess(row["other_place"], row["other_confidence"])
    return {
        "event": row["event"] if row["exact"] else f"{row['event']} {bound}",
        "time": format_row_time(row, "time"),
        "place": mark_guess(row["place"], row["confidence"]),
        "other place": other_place and f"{preposition} {other_place}",
        "source": row["source"],
    }


def _format_trip(row: Row) -> Row:
    return {
        "left": format_row_time(row, "start"),
        "arrived": row["end"][11:19],  # HH:MM:SS
        "length": f"{'' if row['exact'] else 'at most '}{format_duration(row['seconds'])}",
        "via": ", ".join(row["via"]),
        "source": row["source"],
    }
