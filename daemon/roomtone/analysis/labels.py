"""Label files: points or regions from Audacity, Praat, ELAN, RTTM or CSV."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from datetime import tzinfo
from pathlib import Path

from roomtone.analysis.cells import CellParser, normalize_heading, validate_time_unit
from roomtone.analysis.formats import elan_text
from roomtone.analysis.label import Label, Tiers, fold_name
from roomtone.analysis.rows import Row, make_row_error, read_rows, validate_cell_count
from roomtone.analysis.tiers import (
    FORMAT_NAMES_BY_SUFFIX,
    make_missing_tier_error,
    read_tiers,
    reject_misspelled_tier,
    select_tier,
)
from roomtone.common.text import remove_control_codes
from roomtone_device.errors import RoomtoneError

MAX_LINES = 200_000
MAX_MEGABYTES = 20
# No recording lasts three years, so a larger time is a Unix timestamp and not an offset.
MIN_UNIX_TIMESTAMP = 1e8
# Manually drawn regions rarely abut exactly. Edges within this tolerance are one boundary.
_EDGE_TOLERANCE_SECONDS = 30
# A spreadsheet's day counts for the years 2000 to 2099. Read as seconds, they span under a minute.
_MIN_DAY_COUNT, _MAX_DAY_COUNT, _MAX_DAY_COUNT_SPAN = 36_526, 73_051, 60

_HEADINGS_BY_ROLE = {
    "start": (
        "start",
        "start time",
        "begin",
        "begin time",
        "onset",
        "from",
        "tmin",
        "xmin",
        "offset",
        "time",
    ),
    "end": ("end", "end time", "stop", "stop time", "to", "tmax", "xmax", "offset"),
    "length": ("duration", "length"),
    "name": ("label", "place", "name", "text", "annotation", "description"),
    "tier": ("tier", "tier name"),
}


def read_labels(
    path: Path, timezone: tzinfo | None = None, tier: str | None = None, recording_name: str = ""
) -> list[Label]:
    """Return the labels in time order. `timezone` applies to dates without a UTC offset.

    `tier` and `recording_name` are as for `select_tier`. In a text file without a column of tier
    names, `tier` selects the column of labels.
    """
    if path.suffix.lower() in FORMAT_NAMES_BY_SUFFIX:
        tiers = read_tiers(path)
        tier = select_tier(path, tiers, tier, recording_name)
    else:
        tiers = _read_text_tiers(path, timezone, tier)
        tier = select_tier(path, tiers, tier, recording_name)
        reject_misspelled_tier(path, tiers, tier)
    return _unify_names(sorted(tiers[tier]))


def _unify_names(labels: list[Label]) -> list[Label]:
    """Give names that differ only in letter case or spacing their first spelling in `labels`."""
    spellings: dict[str, str] = {}
    names = (" ".join(remove_control_codes(label.name).split()) for label in labels)
    return [
        Label(label.start, label.end, spellings.setdefault(fold_name(name), name))
        for label, name in zip(labels, names, strict=True)
    ]


def _read_text_tiers(path: Path, timezone: tzinfo | None, tier: str | None) -> Tiers:
    rows, delimiter = read_rows(
        path, elan_text.is_first_row, max_lines=MAX_LINES, max_megabytes=MAX_MEGABYTES
    )
    tiers = elan_text.parse_tiers(path, rows, delimiter)
    return _read_delimited_tiers(path, timezone, tier) if tiers is None else tiers


def _read_delimited_tiers(path: Path, timezone: tzinfo | None, tier: str | None) -> Tiers:
    skipped_rows: list[list[str]] = []

    def is_first_row(row: list[str]) -> bool:
        skipped_rows.append(row)
        return _is_first_row(row)

    lines, delimiter = read_rows(
        path, is_first_row, max_lines=MAX_LINES, max_megabytes=MAX_MEGABYTES
    )
    # Audacity writes a label's frequency range on a separate line that starts with a backslash.
    rows = [row for row in lines if row[1][0] != "\\"]
    if not rows or (len(rows) == 1 and _is_header(rows[0][1])):
        raise RoomtoneError(
            f"{path} contains no labels. Give an Audacity label track, "
            "or CSV with a `start` column and optional `end` and `label` columns."
        )
    if not _is_header(rows[0][1]):
        _reject_unknown_header(path, skipped_rows, rows)
    header_line_number, header = rows.pop(0) if _is_header(rows[0][1]) else (0, [])
    try:
        columns = _map_header_columns(header) if header else _infer_columns(rows)
    except ValueError as error:
        raise make_row_error(path, header_line_number, error) from None
    if header and not columns.keys() & {"end", "length"}:
        _reject_unknown_end_column(path, header_line_number, header, columns)
    time_columns = [column for role, column in columns.items() if role not in ("name", "tier")]
    if tier is not None and "tier" not in columns:
        column_count = max(len(row) for _, row in rows)
        headings = header or [f"column {index + 1}" for index in range(column_count)]
        candidates = {name: i for i, name in enumerate(headings) if name and i not in time_columns}
        if tier not in candidates:
            raise make_missing_tier_error(path, tier, candidates)
        columns["name"] = candidates[tier]
    times = (cell for _, row in rows for i, cell in enumerate(row) if i in time_columns)
    parser = CellParser(times, timezone, delimiter)
    tiers: Tiers = {}
    for line_number, row in rows:
        if header:
            validate_cell_count(path, (line_number, row), header)
        fields = {role: row[column] for role, column in columns.items() if column < len(row)}
        try:
            label = _parse_label(fields, parser)
        except ValueError as error:
            raise make_row_error(path, line_number, error) from None
        tiers.setdefault(fields.get("tier", tier or ""), []).append(label)
    _reject_day_counts(path, [label for labels in tiers.values() for label in labels])
    return tiers


def _reject_day_counts(path: Path, labels: Sequence[Label]) -> None:
    start, end = min(label.start for label in labels), max(label.end for label in labels)
    if _MIN_DAY_COUNT < start < end < min(start + _MAX_DAY_COUNT_SPAN, _MAX_DAY_COUNT):
        raise RoomtoneError(
            f"{path}: the times {start:.3f} to {end:.3f} seem to be a spreadsheet's count of days. "
            "Format them as ISO 8601, such as 2026-03-02T09:00:00."
        )


def _parse_label(fields: dict[str, str], parser: CellParser) -> Label:
    start = end = parser.parse_seconds(fields.get("start", ""))
    if fields.get("end"):
        end = parser.parse_seconds(fields["end"])
    elif fields.get("length"):
        end = start + parser.parse_seconds(fields["length"])
    if end < start:
        raise ValueError("the label ends before it starts. Correct one of its times.")
    return Label(start, end, fields.get("name", ""))


def _is_first_row(row: list[str]) -> bool:
    """Return whether `row` is the header or the first label, and not a title."""
    if _is_header(row):
        return any(normalize_heading(cell) in _HEADINGS_BY_ROLE["start"] for cell in row)
    # A first label with an invalid start must raise an error, and not be skipped as a title.
    return _is_time(row[0]) or (len(row) > 2 and _is_time(row[1]))


def _reject_unknown_header(path: Path, examined_rows: list[list[str]], rows: list[Row]) -> None:
    """Raise if the line above `rows` has a heading for each column, and so is not a title."""
    line_number, first_row = rows[0]
    header = next(filter(_is_header, reversed(examined_rows)), [])
    if len(header) >= max(2, len(first_row)):
        raise RoomtoneError(
            f"{path}: the header {', '.join(header)[:200]!r} above line {line_number} has no known "
            "start column. Name the columns `start`, `end` and `label`."
        )


def _reject_unknown_end_column(
    path: Path, line_number: int, header: list[str], columns: dict[str, int]
) -> None:
    """Raise if an unused heading seems to give the ends, without which regions become points."""
    for index, heading in enumerate(header):
        pattern = r"(?<![a-z])(?:end|stop|fin|until|dur|len\b|length|t2|off)"
        if index not in columns.values() and re.search(pattern, heading.lower()):
            reason = f"the column {heading[:40]!r} is unknown. Name it `end` or `duration`."
            raise make_row_error(path, line_number, reason)


def _is_header(row: list[str]) -> bool:
    return not any(map(_is_time, row))


def _is_time(cell: str) -> bool:
    """Return whether `cell` resembles a time, even if it does not parse as one."""
    digit_count = sum(map(str.isdigit, cell))
    return cell.lstrip("+-.")[:1].isdigit() and digit_count >= sum(map(str.isalpha, cell))


def _infer_columns(rows: list[Row]) -> dict[str, int]:
    """Return the column indexes of start, end and name (Audacity), or of start and name."""
    second_column = [row[1] for _, row in rows if len(row) > 1 and row[1]]
    if 2 * sum(map(_is_time, second_column)) >= len(second_column):
        return {"start": 0, "end": 1, "name": 2}
    return {"start": 0, "name": 1}


def _map_header_columns(header: list[str]) -> dict[str, int]:
    headings = [normalize_heading(cell) for cell in header]
    columns: dict[str, int] = {}
    for role, names in _HEADINGS_BY_ROLE.items():
        candidates = (headings.index(name) for name in names if name in headings)
        if unassigned := [column for column in candidates if column not in columns.values()]:
            columns[role] = unassigned[0]
            validate_time_unit(header[unassigned[0]])
    return columns


def extract_boundary_times(labels: Sequence[Label], start: float, end: float) -> list[float]:
    """Return the labelled boundaries strictly between the recording's `start` and `end`.

    Each point and each region edge is a boundary. Adjacent regions share one, or have none if
    their names are equal.
    """
    regions = _merge_equal_regions([label for label in labels if label.end > label.start])
    starts = sorted(region.start for region in regions)
    times = {label.start for label in labels if label.end == label.start}
    for region in regions:
        tolerance = min(_EDGE_TOLERANCE_SECONDS, (region.end - region.start) / 4)
        if region.start > starts[0] or region.start > start + tolerance:
            times.add(region.start)
        next_index = bisect_left(starts, region.end - tolerance)
        has_adjacent_region = (
            next_index < len(starts) and starts[next_index] <= region.end + tolerance
        )
        if not has_adjacent_region and region.end < end - tolerance:
            times.add(region.end)
    return sorted(time for time in times if start < time < end)


def _merge_equal_regions(regions: Sequence[Label]) -> list[Label]:
    """Join consecutive `regions` that have one non-empty name, and abut or overlap."""
    merged: list[Label] = []
    for region in sorted(regions):
        previous = merged[-1] if merged and region.name else None
        if (
            previous
            and previous.name == region.name
            and region.start <= previous.end + _EDGE_TOLERANCE_SECONDS
        ):
            merged[-1] = Label(previous.start, max(previous.end, region.end), region.name)
        else:
            merged.append(region)
    return merged
