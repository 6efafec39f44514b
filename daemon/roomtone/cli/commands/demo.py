"""The `demo` command: sends a synthetic day or week through the transport and the pipeline."""

import time
from collections.abc import Sequence
from contextlib import nullcontext
from datetime import date, timedelta
from pathlib import Path
lazy from tempfile import TemporaryDirectory

import click

from roomtone.cli.context import get_context
from roomtone.cli.output import Row, add_output_options, print_rows, show_progress
from roomtone.common.config import Config, WebSettings
from roomtone.common.context import AppContext
from roomtone.common.data_directory import DataDirectory
from roomtone.common.times import to_local_datetime
from roomtone_device.errors import RoomtoneError
lazy from roomtone.demo.runner import run_demo
lazy from roomtone.web import server


@click.command("demo")
@click.option("--week", is_flag=True, help="Seven days instead of one.")
@click.option("--serve", is_flag=True, help="Then open the result in the web UI. Implies --week.")
@click.option(
    "--keep",
    "keep_directory",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Keep the demo's diary in this new directory, for use with --data.",
)
@add_output_options
def show_demo(
    week: bool, serve: bool, keep_directory: Path | None, output_format: str | None
) -> None:
    """Synthesize a day of audio, and show the detected boundaries.

    It needs no microphone, and does not modify your diary.
    """
    if serve and output_format:
        raise click.UsageError(f"Give --serve or --{output_format}, not both.")
    if keep_directory and keep_directory.exists() and any(keep_directory.iterdir()):
        raise RoomtoneError(f"{keep_directory} is not empty. Give --keep a new directory.")
    # The default config publishes nothing, and port 0 avoids a conflict with a running web UI.
    config = Config(zone=get_context().config.zone, web=WebSettings(port=0))
    days = get_demo_dates(to_local_datetime(time.time(), config.tzinfo).date(), week or serve)
    with (
        nullcontext(keep_directory)
        if keep_directory
        else TemporaryDirectory(prefix="roomtone-") as directory
    ):
        context = AppContext(config, DataDirectory(Path(directory).absolute()))
        with show_progress("Processing synthetic audio") as report_progress:
            rows = run_demo(
                context,
                days,
                report_progress,
                archive_audio=serve or keep_directory is not None,
            )
        print_rows(rows, output_format, format_row=_format_row)
        if not output_format:
            click.echo(f"\n{_format_summary(rows)}")
            click.echo("Each place was named at its first visit, and recognised after that.")
        if serve:
            click.echo("Only the start of each visit has audio. Ctrl-C ends the demo.")
            server.run_server(context, open_browser=True)


def get_demo_dates(today: date, week: bool) -> list[date]:
    """Return yesterday, or Monday to Sunday of last week, which fills the week view."""
    if not week:
        return [today - timedelta(1)]
    return [today - timedelta(today.weekday() + days_before) for days_before in range(7, 0, -1)]


def _format_summary(rows: Sequence[Row]) -> str:
    true_count = sum(row["true"] is not None for row in rows)
    matched_count = sum(row["error"] is not None for row in rows)
    false_count = len(rows) - true_count
    return f"Found {matched_count} of {true_count} true boundaries, and {false_count} false ones."


def _format_row(row: Row) -> Row:
    return {
        "day": (row["true"] or row["found"])[:10],
        "true": row["true"][11:19] if row["true"] else "none",
        "found": row["found"][11:19] if row["found"] else "missed",
        "error": None if row["error"] is None else f"{row['error']:+z.0f} s",
        "true place": row["true_place"],
        "recognised as": row["place"],
    }
