"""Progress reporting for long-running analyses."""

from collections.abc import Callable, Iterable, Iterator

ProgressCallback = Callable[[float], None]
"""Receives the completed fraction, from 0 to 1."""


def track_progress[Item](
    items: Iterable[Item], item_count: int, progress: ProgressCallback
) -> Iterator[Item]:
    """Yield `items`, and call `progress` after the consumer has processed each one."""
    for completed_count, item in enumerate(items, 1):
        yield item
        progress(completed_count / item_count)
