"""Text output: escaping for terminals, and streaming of rows as CSV or JSON."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import batched, chain
from typing import Any, TextIO

CHUNK_ROWS = 1000
"""Rows that are serialized at a time, so that memory use is independent of their number."""
_FORMULA_PREFIXES = ("=", "+", "-", "@")
# C0 and C1 controls except tabs and line ends, bidirectional overrides, and undecodable bytes.
_CONTROL_CODE_PATTERN = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\udc80-\udcff]|\r(?!\n)"
)


def remove_control_codes(text: str) -> str:
    """Replace each character of `text` that a terminal would act on with a space."""
    return _CONTROL_CODE_PATTERN.sub(" ", text)


def sanitize_text(text: str) -> str:
    """Replace each non-printable character of `text`, such as a newline or ESC, with a space."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else " " for character in text)


def write_csv(
    rows: Iterable[Mapping[str, Any]], file: TextIO, field_names: Sequence[str] = ()
) -> None:
    file.writelines(iter_csv_chunks(rows, field_names))


def iter_csv_chunks(
    rows: Iterable[Mapping[str, Any]], field_names: Sequence[str] = ()
) -> Iterator[str]:
    """Serialize `rows`, escaping formulas. The header is the first row's keys, or `field_names`."""
    batches = batched(rows, CHUNK_ROWS, strict=False)
    first_batch = next(batches, ())
    yield _format_csv_lines([first_batch[0] if first_batch else field_names])
    for batch in chain([first_batch], batches):
        yield _format_csv_lines(map(escape_csv_formula, row.values()) for row in batch)


def iter_json_chunks(rows: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    """Serialize `rows` as one line with a JSON array."""
    yield "["
    for index, batch in enumerate(batched(rows, CHUNK_ROWS, strict=False)):
        yield (", " if index else "") + json.dumps(batch, allow_nan=False)[1:-1]
    yield "]\n"


def escape_csv_formula(cell: object) -> object:
    if isinstance(cell, list):
        cell = "; ".join(cell)
    if not isinstance(cell, str):
        return cell
    text = remove_control_codes(cell)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_PREFIXES) else text


def _format_csv_lines(rows: Iterable[Iterable[object]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer).writerows(rows)
    return buffer.getvalue()
