"""Selects between the online detector and the first paper's growing window."""

from datetime import tzinfo
from functools import partial
from pathlib import Path

from roomtone.analysis.progress import ProgressCallback
from roomtone.analysis.scoring import Segmenter
from roomtone.analysis.segment import Boundary, segment_table
from roomtone.analysis.tables import FeatureTable, read_table
from roomtone.papers.growing_window import GrowingWindow


def create_segmenter(table: FeatureTable, method: str) -> Segmenter:
    """Return a segmenter of `table`. `method` is "online" or "growing-window"."""
    return partial(segment_table, table) if method == "online" else GrowingWindow(table)


def search_table(
    table: FeatureTable | Path,
    method: str,
    penalty: float,
    timezone: tzinfo | None,
    _progress: ProgressCallback | None = None,
) -> list[Boundary]:
    """Return the boundaries of `table`, which is read first if it is a path."""
    table = read_table(table, timezone) if isinstance(table, Path) else table
    return create_segmenter(table, method)(penalty)
