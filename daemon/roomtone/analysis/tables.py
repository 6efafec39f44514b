"""Feature tables in CSV or NPZ: a time and numeric features for each row."""

import logging
import math
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import tzinfo
from itertools import chain, islice
from pathlib import Path
lazy import zipfile

import numpy as np
from numpy.typing import NDArray

from roomtone.analysis.cells import CellParser, normalize_heading, validate_time_unit
from roomtone.analysis.rows import make_row_error, read_rows, validate_cell_count
from roomtone.detection.events import Vector
from roomtone_device.errors import RoomtoneError
from roomtone_device.features.frame import FRAME_SECONDS

MAX_LINES = 3_000_000
MAX_MEGABYTES = 1000
MAX_COLUMNS = 512
_SAMPLE_ROW_COUNT = 1000  # The number of leading rows from which column types are inferred.
_MAX_MAGNITUDE = 1e30  # The squares of larger numbers could overflow.
_MISSING_MARKERS = frozenset(("", "na", "n/a", "#n/a", "nan", "null", "none", "-"))
_SUFFIXES = (".csv", ".tsv", ".txt", ".npz", ".gz")
_POINT_AND_COMMA_PARSERS = CellParser(["0.5"], None), CellParser(["0,5"], None)

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class FeatureTable:
    times: NDArray[np.float64]
    """The start time of each row, in seconds, ascending."""
    names: list[str]
    values: NDArray[np.float64]
    """Shape (len(times), len(names))."""
    start: float = 0.0
    """The origin of offsets: the file's earliest time, even if that row was dropped."""

    @property
    def step_seconds(self) -> float:
        """The median interval between rows."""
        return float(np.median(np.diff(self.times))) if len(self.times) > 1 else FRAME_SECONDS

    def downsample_to_minutes(self) -> FeatureTable:
        """Return the per-minute means if the rows are under 10 s apart, or else `self`."""
        if self.step_seconds >= 10:
            return self
        log.warning(
            "The rows are %.3g s apart, so they are averaged per minute.", self.step_seconds
        )
        minutes = (self.times - self.start) // FRAME_SECONDS
        _, first_indexes, counts = np.unique(minutes, return_index=True, return_counts=True)
        means = np.add.reduceat(self.values, first_indexes) / counts[:, None]
        return replace(self, times=self.times[first_indexes], values=means)

    def iter_vectors(self) -> Iterator[Vector]:
        """Yield each row as a one-minute `Vector`, with its offset from `start` as its time."""
        for offset, values in zip((self.times - self.start).tolist(), self.values, strict=True):
            yield Vector(offset, FRAME_SECONDS, values)


def is_table(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def read_table(path: Path, timezone: tzinfo | None = None) -> FeatureTable:
    """Return the table sorted by time. `timezone` applies to dates without a UTC offset."""
    table = _read_npz(path) if path.suffix.lower() == ".npz" else _read_csv(path, timezone)
    if not len(table.times):
        raise RoomtoneError(f"{path} has no complete row. Fill in or remove a column.")
    steps = np.diff(table.times)
    if np.any(steps > 0) and np.any(steps < 0):
        log.warning("%s: the rows are out of order, and were sorted by time.", path)
    times, first_indexes = np.unique(table.times, return_index=True)
    if duplicate_count := len(table.times) - len(times):
        log.warning("%s: dropped %d rows that repeat an earlier row's time.", path, duplicate_count)
    table = replace(table, times=times, values=table.values[first_indexes])
    if table.step_seconds < 0.005 or 2 * duplicate_count > len(times) + duplicate_count:
        raise RoomtoneError(
            f"{path}: the times are duplicates or under 5 ms apart. Give them as seconds or "
            "ISO 8601, not as rounded numbers or a spreadsheet's count of days."
        )
    return table


def _read_csv(path: Path, timezone: tzinfo | None) -> FeatureTable:
    rows, delimiter = read_rows(path, _is_header, max_lines=MAX_LINES, max_megabytes=MAX_MEGABYTES)
    line_number, header = next(rows, (0, []))
    if not header:
        raise RoomtoneError(
            f"{path} has no `time` column. The header must name `time` and the feature columns."
        )
    sample = list(islice(rows, _SAMPLE_ROW_COUNT))
    if not sample:
        raise RoomtoneError(f"{path} has no rows below its header. Export it again.")
    time_column = [normalize_heading(name) for name in header].index("time")
    try:
        validate_time_unit(header[time_column])
    except ValueError as error:
        raise make_row_error(path, line_number, error) from None
    parser = CellParser((cell for _, row in sample[:50] for cell in row), timezone, delimiter)
    columns = [
        column
        for column, name in enumerate(header)
        # An unnamed column is the row index that pandas and R write.
        if column != time_column and name and not name.startswith("Unnamed:")
        if _is_numeric(row[column] for _, row in sample if column < len(row))
    ]
    _validate_column_count(path, len(columns))
    times, values = array("d"), array("d")
    file_names: set[str] = set()
    incomplete_lines, start = [], math.inf
    for line_number, row in chain(sample, rows):
        validate_cell_count(path, (line_number, row), header)
        row += [""] * (len(header) - len(row))
        if header[0] == "file":
            file_names.add(row[0])
        try:
            time = parser.parse_seconds(row[time_column])
            numbers = _parse_features(row, columns, header, parser)
        except ValueError as error:
            raise make_row_error(path, line_number, error) from None
        start = min(start, time)
        if numbers:
            times.append(time)
            values.extend(numbers)
        else:
            incomplete_lines.append(line_number)
    if times.count(0) > 1:  # The times restart, unlike those of consecutive files.
        _validate_file_count(path, len(file_names))
    if incomplete_lines:
        log.warning(
            "%s, line %d: a number is missing. Incomplete rows dropped: %d.",
            *(path, incomplete_lines[0], len(incomplete_lines)),
        )
    names = [header[column] for column in columns]
    return FeatureTable(
        np.frombuffer(times), names, np.frombuffer(values).reshape(-1, len(names)), start
    )


def _is_header(row: list[str]) -> bool:
    return len(row) > 1 and any(normalize_heading(cell) == "time" for cell in row)


def _is_numeric(column: Iterable[str]) -> bool:
    """Return whether at least half of the first 100 non-missing cells are numbers."""
    cells = list(islice((cell for cell in column if cell.lower() not in _MISSING_MARKERS), 100))
    number_count = sum(
        any(parser.parse_number(cell) is not None for parser in _POINT_AND_COMMA_PARSERS)
        for cell in cells
    )
    return 2 * number_count >= max(1, len(cells))


def _parse_features(
    row: list[str], columns: list[int], header: list[str], parser: CellParser
) -> list[float]:
    """Return the values of `columns` in `row`, or an empty list if one is missing."""
    if parser.decimal_mark != ",":
        try:  # Fast path: `float` is ten times faster than `parse_number`.
            numbers = [float(row[column]) for column in columns]
            if math.hypot(*numbers) < _MAX_MAGNITUDE:
                return numbers
        except ValueError:
            pass
    numbers = []
    for column in columns:
        if row[column].lower() not in _MISSING_MARKERS:
            number = parser.parse_number(row[column])
            if number is None or abs(number) >= _MAX_MAGNITUDE:
                raise ValueError(
                    f"{row[column][:40]!r} in column {header[column][:40]!r} is not a "
                    f"number of magnitude below {_MAX_MAGNITUDE:g}. Correct it, or empty the cell."
                )
            numbers.append(number)
    return numbers if len(numbers) == len(columns) else []


def _read_npz(path: Path) -> FeatureTable:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > MAX_MEGABYTES * 1e6:
            raise ValueError
        with np.load(path) as arrays:
            times, values = (arrays[key].astype(np.float64) for key in ("time", "values"))
            names = [str(name) for name in arrays["names"]]
            file_count = len(np.unique(arrays.get("files", [])))
        if times.ndim != 1 or values.shape != (len(times), len(names)):
            raise ValueError
        if not (np.all(np.abs(times) < _MAX_MAGNITUDE) and np.all(np.abs(values) < _MAX_MAGNITUDE)):
            raise ValueError
    except FileNotFoundError, PermissionError:
        raise
    except Exception:  # zipfile and numpy raise many exception types for a corrupt file.
        raise RoomtoneError(
            f"{path} is not a feature table from `roomtone features`: expected finite arrays "
            f"`time` (n), `values` (n, d) and `names` (d), of at most {MAX_MEGABYTES} MB."
        ) from None
    _validate_column_count(path, len(names))
    _validate_file_count(path, file_count)
    return FeatureTable(times, names, values, times.min(initial=math.inf))


def _validate_file_count(path: Path, file_count: int) -> None:
    if file_count > 1:
        raise RoomtoneError(
            f"{path} has the features of {file_count} recordings. Give a table for each."
        )


def _validate_column_count(path: Path, column_count: int) -> None:
    if not 0 < column_count <= MAX_COLUMNS:
        raise RoomtoneError(
            f"{path} has {column_count} numeric columns besides `time`. Give 1 to {MAX_COLUMNS}."
        )
