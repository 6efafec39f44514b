"""The `clock` commands, for a recorder whose clock was not synchronised."""

import click

from roomtone.cli.columns import format_iso_time, format_row_time
from roomtone.cli.context import get_context
from roomtone.cli.filters import source_option
from roomtone.cli.options import parse_time_argument
from roomtone.cli.output import Row, add_output_options, print_rows
from roomtone.common.times import format_duration, format_iso
from roomtone.pipeline.reader import open_reader
from roomtone.storage.boots import list_boots
lazy from roomtone.operations.clock import redate_boot, resolve_boot, set_true_time


@click.group("clock")
def manage_clock() -> None:
    """Correct the dates of a recorder whose clock was wrong."""


@manage_clock.command("set")
@click.argument("timestamp", type=parse_time_argument, metavar="TIME")
def set_clock(timestamp: float) -> None:
    """State the true date and time, and redate this boot's recordings.

    `clock set now` confirms that the clock is right. The system clock is not changed.
    """
    correction = set_true_time(get_context(), timestamp)
    click.echo(f"It is now {_format_timestamp(timestamp)}. {_describe_shift(correction)}")


@manage_clock.command("list")
@add_output_options
def print_boots(output_format: str | None) -> None:
    """List the boots in which the microphone recorded, and any doubt about their dates."""
    context = get_context()
    with open_reader(context.data_directory) as db:
        boots = list_boots(db)
    rows = [
        {
            "boot": boot.boot_id,
            "source": boot.source,
            "start": format_iso(boot.start, context.timezone),
            "end": format_iso(boot.end, context.timezone),
            "frames": boot.frame_count,
            "date_doubt": boot.date_doubt,
        }
        for boot in boots
    ]
    print_rows(
        rows,
        output_format,
        format_row=_format_boot,
        empty_message="The microphone has not recorded.",
        field_names=["boot", "source", "start", "end", "frames", "date_doubt"],
    )


@manage_clock.command("redate")
@click.argument("boot_id", metavar="BOOT")
@click.argument("start", type=parse_time_argument, metavar="START")
@source_option
def redate_boot_recordings(boot_id: str, start: float, source: str | None) -> None:
    """Shift all recordings of BOOT so that the first begins at START."""
    boot = resolve_boot(get_context(), boot_id, source)
    redate_boot(get_context(), boot, start)
    shift_text = _describe_shift(start - boot.start)
    click.echo(f"The boot now starts {_format_timestamp(start)}. {shift_text}")


def _format_boot(row: Row) -> Row:
    return {
        "boot": row["boot"],
        "source": row["source"],
        "start": format_row_time(row, "start"),
        "end": format_row_time(row, "end"),
        "frames": row["frames"],
    }


def _format_timestamp(timestamp: float) -> str | None:
    return format_iso_time(format_iso(timestamp, get_context().timezone))


def _describe_shift(seconds: float) -> str:
    if abs(seconds) < 1:
        return "The dates of this boot are confirmed."
    direction = "later" if seconds > 0 else "earlier"
    return f"The recordings of this boot are dated {format_duration(abs(seconds))} {direction}."
