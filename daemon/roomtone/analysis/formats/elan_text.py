"""ELAN's tab-delimited exports.

A row has begin, end and optionally duration, each in the same one or more time formats. Either the
tier's name leads the row, or each tier has a column after the times. The header is optional.
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from roomtone.analysis.cells import CellParser
from roomtone.analysis.label import PLACE_TIER, Label, Tiers
from roomtone.analysis.rows import Row, make_row_error
from roomtone.common.times import format_offset

_TIME_PATTERNS = {
    "hh:mm:ss.ms": re.compile(r"\d+:\d\d:\d\d\.\d+"),
    "ss.msec": re.compile(r"\d+\.\d+"),
    "msec": re.compile(r"\d+"),
}
_TIME_HEADING_PATTERN = re.compile(r"(Begin Time|End Time|Duration) - (.+)", re.IGNORECASE)
_FILE_HEADINGS = ("File", "File Path")
_DECIMAL_POINT_PARSER = CellParser(["0.5"], None)


class _Layout(NamedTuple):
    time_format: str
    begin_column: int
    end_column: int
    has_tier_column: bool
    value_columns: dict[str, int]
    """By tier name, which applies unless `has_tier_column`."""


def is_first_row(cells: list[str]) -> bool:
    """Return whether `cells` is a header of any kind or an annotation, and not a title."""
    return len(cells) > 2 or _is_header(cells) or any(map(_get_time_format, cells))


def parse_tiers(path: Path, lines: Iterable[Row], delimiter: str) -> Tiers | None:
    """Return the tiers in the `lines` of `path`, or None if they are not an ELAN export."""
    rows, column_numbers = _remove_empty_columns(list(lines))
    if rows and _is_header(rows[0][1]):
        layout, rows = _parse_header(path, rows[0]), rows[1:]
    elif rows and (inferred_layout := _infer_layout(rows, column_numbers)):
        if delimiter != "\t" and inferred_layout.time_format != "hh:mm:ss.ms":
            return None  # Only ELAN's own time format distinguishes its CSV from others.
        layout = inferred_layout
    else:
        return None
    tiers: Tiers = {} if layout.has_tier_column else {tier: [] for tier in layout.value_columns}
    time_columns = layout.begin_column, layout.end_column
    # A spreadsheet may have saved the export again, with decimal commas.
    parser = CellParser((_get_cell(cells, i) for _, cells in rows for i in time_columns), None)
    for line_number, cells in rows:
        try:
            start, end = (
                _parse_time(_get_cell(cells, column), layout.time_format, parser)
                for column in time_columns
            )
            if end < start:
                raise ValueError("the annotation ends before it begins. Export both times.")
        except ValueError as error:
            raise make_row_error(path, line_number, error) from None
        for tier, column in layout.value_columns.items():
            is_only_tier = len(layout.value_columns) == 1
            is_last = is_only_tier and column > layout.end_column
            name = _find_annotation(cells[column:]) if is_last else _get_cell(cells, column)
            if name or is_only_tier:
                label = Label(start, end, name)
                tiers.setdefault(cells[0] if layout.has_tier_column else tier, []).append(label)
    return tiers


def format_labels(labels: Sequence[Label]) -> str:
    """Return rows of tier, participant, begin, end and annotation, with times as hh:mm:ss.ms."""
    return "".join(
        f"{PLACE_TIER}\t\t{_format_time(label.start)}\t{_format_time(label.end)}\t{label.name}\n"
        for label in labels
    )


def _format_time(seconds: float) -> str:
    whole_seconds, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{format_offset(whole_seconds):0>8}.{milliseconds:03}"


def _remove_empty_columns(rows: list[Row]) -> tuple[list[Row], list[int]]:
    """Remove the columns that only shift later ones. Also return the others' original numbers."""
    columns = sorted({column for _, cells in rows for column, cell in enumerate(cells) if cell})
    if len(columns) > 1 and columns[1] > columns[0] + 1:
        first, second = (_get_cell(rows[0][1], column) for column in columns[:2])
        if not _get_time_format(first) and _get_time_format(second):
            columns.insert(1, columns[0] + 1)  # The participant, between the tier and the times.
    kept_rows = [(line, [cells[i] for i in columns if i < len(cells)]) for line, cells in rows]
    return kept_rows, [column + 1 for column in columns]


def _find_annotation(cells: list[str]) -> str:
    """Return the first of `cells` that is neither empty nor the name of the exported file."""
    return next((cell for cell in cells if cell and not cell.endswith(".eaf")), "")


def _is_header(cells: list[str]) -> bool:
    return any(map(_TIME_HEADING_PATTERN.fullmatch, cells))


def _get_cell(cells: list[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""


def _get_time_format(cell: str) -> str | None:
    return next((name for name, pattern in _TIME_PATTERNS.items() if pattern.fullmatch(cell)), None)


def _parse_time(cell: str, time_format: str, parser: CellParser = _DECIMAL_POINT_PARSER) -> float:
    return parser.parse_seconds(cell) / (1000 if time_format == "msec" else 1)


def _parse_header(path: Path, row: Row) -> _Layout:
    line_number, header = row
    time_columns = [i for i, cell in enumerate(header) if _TIME_HEADING_PATTERN.fullmatch(cell)]
    headings = [cell.lower() for cell in header]
    other_columns = {
        cell: column
        for column, cell in enumerate(header)
        if column not in time_columns and cell not in _FILE_HEADINGS
    }
    trailing_columns = {cell: i for cell, i in other_columns.items() if i > time_columns[-1]}
    has_tier_column = time_columns[0] > 0 and (
        bool(trailing_columns) or not headings[0] or "tier" in headings[0]
    )
    value_columns = (trailing_columns if has_tier_column else other_columns) or {"": len(header)}
    for time_format in _TIME_PATTERNS:
        begin, end = f"begin time - {time_format}", f"end time - {time_format}"
        if begin in headings and end in headings:
            columns = headings.index(begin), headings.index(end)
            return _Layout(time_format, *columns, has_tier_column, value_columns)
    reason = f"export both the begin and the end time, as one of {', '.join(_TIME_PATTERNS)}."
    raise make_row_error(path, line_number, reason)


def _infer_layout(rows: Sequence[Row], column_numbers: list[int]) -> _Layout | None:
    """Locate the columns from the time formats, which repeat for begin, end and duration."""
    first_cells = rows[0][1]
    formats = list(map(_get_time_format, first_cells))
    has_tier_column = not first_cells[0][:1].isdigit()
    # The participant's column is optional, and may hold a number.
    for begin in (1, 2) if has_tier_column else (0,):
        time_format = formats[begin] if begin < len(formats) else None
        if not time_format or time_format not in formats[begin + 1 :]:
            continue
        format_count = formats.index(time_format, begin + 1) - begin
        end, duration = begin + format_count, begin + 2 * format_count
        if formats[begin:end] != formats[end:duration] or not all(formats[begin:end]):
            continue
        if begin == 1 and len(rows) > 1 and len({_get_cell(row, 1) for _, row in rows}) == 1:
            continue
        has_duration = all(_is_duration(row, begin, end, time_format) for _, row in rows)
        value = duration + format_count * has_duration
        column_count = max(len(row) for _, row in rows)
        if has_tier_column:
            # Without an annotation, this is more probably a name, and then times in seconds.
            is_export = column_count > value or time_format != "msec"
            return _Layout(time_format, begin, end, True, {"": value}) if is_export else None
        if format_count > 1 or (has_duration and time_format != "msec" and column_count > value):
            columns = range(value, column_count)
            value_columns = {f"column {column_numbers[i]}": i for i in columns} or {"": value}
            return _Layout(time_format, begin, end, False, value_columns)
    return None


def _is_duration(cells: list[str], begin: int, end: int, time_format: str) -> bool:
    """Return whether the third time in `cells` is the difference of those at `begin` and `end`."""
    times = [_get_cell(cells, column) for column in (begin, end, 2 * end - begin)]
    try:
        start_seconds, end_seconds, duration = (_parse_time(cell, time_format) for cell in times)
    except ValueError:
        return False
    return abs(end_seconds - start_seconds - duration) < 0.002
