"""The edit log: `history`, `undo` and `redo`."""

import click

from roomtone.cli.columns import format_iso_time
from roomtone.cli.context import get_context
from roomtone.cli.output import Row, add_output_options, print_records
from roomtone.common.text import sanitize_text
from roomtone.operations.edits.apply import redo_edit, undo_edit
from roomtone.pipeline.reader import open_reader
from roomtone.storage.edit_log import LoggedEdit, list_edits


@click.command("history")
@click.option(
    "-n", "count", type=click.IntRange(0, 10**9), default=20, help="How many. [default: 20]"
)
@add_output_options
def list_history(count: int, output_format: str | None) -> None:
    """List the latest edits, and which of them are undone."""
    context = get_context()
    with open_reader(context.data_directory) as db:
        edits = list_edits(db, count)
    print_records(LoggedEdit, edits, output_format, _format_edit, "No edits.")


@click.command("undo")
def undo_latest_edit() -> None:
    """Revert the latest edit. `forget` cannot be undone."""
    click.echo(sanitize_text(f"Undone: {undo_edit(get_context()).description}"))


@click.command("redo")
def redo_latest_edit() -> None:
    """Apply the edit that was undone last."""
    click.echo(sanitize_text(f"Redone: {redo_edit(get_context()).description}"))


def _format_edit(row: Row) -> Row:
    state = "undone" if row["undone"] else ""
    return {"made": format_iso_time(row["time"]), "edit": row["description"], "state": state}
