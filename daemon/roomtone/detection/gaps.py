"""Splitting a stream at gaps. A gap is not a boundary: each run gets a new detector."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Protocol

MAX_BRIDGED_GAP_SECONDS = 300


class Interval(Protocol):
    @property
    def start(self) -> float: ...

    @property
    def seconds(self) -> float: ...


def split_at_gaps[Item: Interval](
    items: Iterable[Item], previous_end: float | None = None
) -> Iterator[tuple[int, Iterator[Item]]]:
    """Lazily group time-ordered `items` into runs with no gap over `MAX_BRIDGED_GAP_SECONDS`.

    Yield each run with its index. Run 0 continues a run that ended at `previous_end`, and is
    omitted if the first item does not.
    """
    run_index, end = 0, previous_end

    def get_run_index(item: Item) -> int:
        nonlocal run_index, end
        if end is None or item.start - end > MAX_BRIDGED_GAP_SECONDS:
            run_index, end = run_index + 1, item.start
        end = max(end, item.start + item.seconds)
        return run_index

    return groupby(items, get_run_index)
