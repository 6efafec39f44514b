"""The commands `mark`, `marks` and `unmark`."""

import click

from roomtone.cli.columns import format_iso_time
from roomtone.cli.context import get_context
from roomtone.cli.filters import FilterOptions, add_filter_options
from roomtone.cli.options import parse_time_argument
from roomtone.cli.output import Row, add_output_options, print_records
from roomtone.common.recorder_time import get_current_time
from roomtone.common.times import format_iso
from roomtone.pipeline.reader import open_reader
from roomtone.storage.marks import Mark, search_marks
from roomtone.storage.records import mark_guess
from roomtone_device.errors import RoomtoneError
lazy from roomtone.operations.edits.apply import apply_edit
lazy from roomtone.operations.edits.marks import AddMark, RemoveMark


@click.command("mark")
@click.argument("note_words", nargs=-1, metavar="[NOTE]")
@click.option(
    "--at", "timestamp", type=parse_time_argument, metavar="TIME", help="Another time than now."
)
def add_mark(note_words: tuple[str, ...], timestamp: float | None) -> None:
    """Bookmark this moment, with an optional note."""
    context = get_context()
    if server := context.config.link.server:
        raise RoomtoneError(f"The diary is stored at {server}. Run `mark` there.")
    timestamp = get_current_time(context) if timestamp is None else timestamp
    mark_id = apply_edit(context, AddMark(timestamp, " ".join(note_words)))
    click.echo(f"Mark {mark_id} is at {format_iso_time(format_iso(timestamp, context.timezone))}.")


@click.command("marks")
@click.argument("words", nargs=-1, metavar="[WORD]...")
@click.option(
    "-n",
    "limit",
    type=click.IntRange(0, 10**9),
    default=50,
    metavar="N",
    help="List only the latest N. [default: 50]",
)
@add_filter_options
@add_output_options
def print_marks(
    words: tuple[str, ...], limit: int, filters: FilterOptions, output_format: str | None
) -> None:
    """List the marks, or search their notes.

    A note must contain each WORD. Letter case and accents are ignored.
    """
    context = get_context()
    with open_reader(context.data_directory) as db:
        marks = search_marks(db, " ".join(words), filters.resolve(db), limit)
    print_records(Mark, marks, output_format, _format_mark, "No marks.")


@click.command("unmark")
@click.argument("mark_id", type=click.IntRange(1, 10**15), metavar="ID")
def remove_mark(mark_id: int) -> None:
    """Remove a mark."""
    apply_edit(get_context(), RemoveMark(mark_id))
    click.echo(f"Removed mark {mark_id}.")


def _format_mark(row: Row) -> Row:
    time_text = format_iso_time(row["time"])
    place = mark_guess(row["place"], row["confidence"])
    return {"time": time_text, "id": row["id"], "place": place, "note": row["note"]}
