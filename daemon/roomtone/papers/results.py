"""One cell of a study's tables."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    """The field names are the keys of `study`'s JSON and CSV output."""

    table: str
    row: str
    column: str
    value: float | None
    published: float | None = None
