"""Output common to all commands: tables, JSON, CSV and progress bars."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import tzinfo
from itertools import batched
from typing import Any, Protocol
lazy from tempfile import SpooledTemporaryFile

import click
lazy from rich.cells import cell_len
lazy from rich.console import Console
lazy from rich.markup import escape
lazy from rich.progress import Progress

from roomtone.cli.context import get_context
from roomtone.cli.terminal import get_styled_stream
from roomtone.common.text import CHUNK_ROWS, iter_json_chunks, sanitize_text, write_csv
lazy from roomtone.storage.records import list_field_names

Row = Mapping[str, Any]
DOUBT_MARK = "?"
_MAX_TABLE_MEMORY_BYTES = 32_000_000  # About 250,000 rows. A longer table is buffered on disk.


class _Record(Protocol):
    def to_dict(self, timezone: tzinfo | None) -> Row: ...


def add_output_options[Command: Callable[..., Any]](command: Command) -> Command:
    """Add `--json` and `--csv` to `command`, passed as `output_format`: "json", "csv" or None."""
    for format_name in ("csv", "json"):
        add_option = click.option(
            f"--{format_name}",
            "output_format",
            flag_value=format_name,
            help=f"Print {format_name.upper()}.",
        )
        command = add_option(command)
    return command


def print_rows(
    rows: Iterable[Row],
    output_format: str | None,
    *,
    format_row: Callable[[Row], Row] = dict,
    empty_message: str = "No results.",
    field_names: Sequence[str] = (),
) -> None:
    """Print `rows` as JSON, as CSV or, if `output_format` is None, as a table.

    For a table, `format_row` maps each row to {header: cell}, and `empty_message` is printed if
    there are no rows. `field_names` is the header of a CSV that has no rows.
    """
    if output_format == "json":
        sys.stdout.writelines(iter_json_chunks(rows))
    elif output_format == "csv":
        write_csv(rows, sys.stdout, field_names)
    else:
        _print_table(rows, format_row, empty_message)
    sys.stdout.flush()


def print_records[Record: _Record](
    record_type: type[Record],
    records: Iterable[Record],
    output_format: str | None,
    format_row: Callable[[Row], Row],
    empty_message: str,
) -> None:
    """Print the public fields of `records` with `print_rows`, in the configured timezone."""
    timezone = get_context().timezone
    print_rows(
        (record.to_dict(timezone) for record in records),
        output_format,
        format_row=format_row,
        empty_message=empty_message,
        field_names=list_field_names(record_type),
    )


def print_styled(line: str, **style: Any) -> None:
    """Print `line` with the `style` arguments of `click.style`."""
    click.secho(sanitize_text(line), get_styled_stream(sys.stdout), **style)


def _print_table(rows: Iterable[Row], format_row: Callable[[Row], Row], empty_message: str) -> None:
    """Buffer the cells as tab-separated lines, because the column widths depend on every row."""
    header: list[str] = []
    widths: list[int] = []
    date_doubts: dict[str | None, None] = {}
    with SpooledTemporaryFile(_MAX_TABLE_MEMORY_BYTES, "w+", encoding="utf-8") as buffer:
        for row in rows:
            table_row = format_row(row)
            if not header:
                header, widths = list(table_row), list(map(_measure_width, table_row))
            cells = [
                "" if cell is None else sanitize_text(str(cell)) for cell in table_row.values()
            ]
            widths = list(map(max, widths, map(_measure_width, cells), strict=True))
            buffer.write("\t".join(cells) + "\n")
            date_doubts[row.get("date_doubt")] = None
        if not header:
            click.echo(empty_message)
            return
        print_styled(_align_cells(header, widths), bold=True)
        buffer.seek(0)
        for lines in batched(buffer, CHUNK_ROWS, strict=False):
            click.echo("\n".join(_align_cells(line[:-1].split("\t"), widths) for line in lines))
    for reason in filter(None, date_doubts):
        click.echo(sanitize_text(f"{DOUBT_MARK} The date is doubtful: {reason}"))


def _align_cells(cells: Sequence[str], widths: Sequence[int]) -> str:
    """Pad `cells` to the terminal `widths`, in which a CJK character counts twice."""
    pairs = zip(cells, widths, strict=True)
    return "  ".join(cell + " " * (width - _measure_width(cell)) for cell, width in pairs).rstrip()


def _measure_width(cell: str) -> int:
    # Most tables need no import of rich. The arrow, one cell wide, is in every table of `recent`.
    return len(cell) if cell.removeprefix("→").isascii() else cell_len(cell)


@contextmanager
def show_progress(description: str) -> Iterator[Callable[[float], None]]:
    """Show a progress bar if stderr is a terminal. Yield a setter for the completed fraction."""
    if not sys.stderr.isatty():
        yield lambda fraction: None
        return

    with Progress(
        console=Console(file=get_styled_stream(sys.stderr)), transient=True, redirect_stdout=False
    ) as progress:
        task_id = progress.add_task(escape(sanitize_text(description)), total=1)
        yield lambda fraction: progress.update(task_id, completed=fraction)
