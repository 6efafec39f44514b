"""Reads a delimited UTF-8 text file, optionally gzip-compressed, as numbered rows of cells."""

import csv
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
lazy import gzip
lazy import zlib

from roomtone_device.errors import RoomtoneError

Row = tuple[int, list[str]]  # The number of the row's first line, and its cells.

MAX_LINE_LENGTH = 100_000
_DELIMITERS = "\t;|,"  # The comma has the lowest priority, because it may be a decimal mark.
_MAX_PREAMBLE_LINES = 100  # The first row must be within this many lines of the start.


def make_row_error(path: Path, line_number: int, reason: object) -> RoomtoneError:
    return RoomtoneError(f"{path}, line {line_number}: {reason}")


def validate_cell_count(path: Path, row: Row, header: list[str]) -> None:
    line_number, cells = row
    if len(cells) > len(header):
        reason = (
            f"{len(cells)} cells under {len(header)} headings. Quote cells that contain a comma."
        )
        raise make_row_error(path, line_number, reason)


def read_rows(
    path: Path, is_first_row: Callable[[list[str]], bool], *, max_lines: int, max_megabytes: int
) -> tuple[Iterator[Row], str]:
    """Return the rows from the first that satisfies `is_first_row`, and their delimiter.

    Titles before that row are skipped, as are empty rows and # comments after it.
    """
    lines = _read_lines(path, max_lines, max_megabytes)
    leading_lines = list(islice(lines, _MAX_PREAMBLE_LINES))
    for skipped_count, line in enumerate(leading_lines):
        for delimiter in [candidate for candidate in _DELIMITERS if candidate in line] or [","]:
            cells = _strip_cells(next(csv.reader([line.lstrip("# ")], delimiter=delimiter), []))
            # numpy writes its header as a comment, but a commented-out data row is skipped.
            is_commented_out = line.startswith("# ") and any(cell[:1].isdigit() for cell in cells)
            if cells and not is_commented_out and is_first_row(cells):
                remaining_lines = chain(leading_lines[skipped_count + 1 :], lines)
                remaining_rows = _parse_rows(path, remaining_lines, delimiter, skipped_count + 1)
                content_rows = (row for row in remaining_rows if _has_content(row[1]))
                return chain([(skipped_count + 1, cells)], content_rows), delimiter
    return iter(()), ","


def _has_content(cells: list[str]) -> bool:
    # A row that starts with a spreadsheet's #N/A is invalid data, and not a comment.
    return bool(cells) and not cells[0].startswith("# " if len(cells) > 1 else "#")


def _parse_rows(
    path: Path, lines: Iterable[str], delimiter: str, skipped_count: int
) -> Iterator[Row]:
    line_number = skipped_count + 1
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            # After an unclosed quote, the csv module silently reads later rows into the cell.
            is_multiline = skipped_count + reader.line_num > line_number
            if is_multiline and _contains_data_rows(cells, delimiter):
                raise csv.Error
            yield line_number, _strip_cells(cells)
            line_number = skipped_count + reader.line_num + 1
    except csv.Error:
        raise make_row_error(path, line_number, 'a cell opens with " and is not closed.') from None


def _contains_data_rows(cells: list[str], delimiter: str) -> bool:
    """Return whether a multi-line cell contains lines that resemble data rows."""
    later_lines = (line for cell in cells for line in cell.splitlines()[1:])
    return any(line[:1].isdigit() and delimiter in line for line in later_lines)


def _strip_cells(cells: list[str]) -> list[str]:
    stripped = [cell.strip() for cell in cells]
    while stripped and not stripped[-1]:
        stripped.pop()
    return stripped


def _read_lines(path: Path, max_lines: int, max_megabytes: int) -> Iterator[str]:
    size_error = RoomtoneError(
        f"{path} exceeds the limit of {max_megabytes} MB and {max_lines:,} lines. Split it."
    )
    remaining_size = max_megabytes * 1_000_000
    if path.stat().st_size > remaining_size:
        raise size_error
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            lines = iter(lambda: file.readline(MAX_LINE_LENGTH + 1), "")
            for line_number, line in enumerate(lines, 1):
                remaining_size -= len(line)
                if remaining_size < 0 or line_number > max_lines:
                    raise size_error
                if line_number == 1 and "\0" in line:
                    raise _make_encoding_error(path, 0)
                if len(line) > MAX_LINE_LENGTH:
                    raise make_row_error(
                        path, line_number, f"exceeds the limit of {MAX_LINE_LENGTH:,} characters."
                    )
                yield line
    except UnicodeDecodeError as error:
        raise _make_encoding_error(path, error.object[error.start]) from None
    except gzip.BadGzipFile, EOFError, zlib.error:
        raise RoomtoneError(f"{path} is a truncated or corrupt gzip file. Copy it again.") from None


def _make_encoding_error(path: Path, byte: int) -> RoomtoneError:
    return RoomtoneError(
        f"{path} is not UTF-8 text: it contains the byte {byte:#04x}. "
        'Save it as UTF-8 (in a spreadsheet, "CSV UTF-8"), or convert it with iconv.'
    )
