"""The second paper's experiment: the position error of each feature set at d = 1 to 24."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from roomtone.detection.bic import Float64Array
from roomtone.papers.auditory import FEATURE_COUNT, FEATURE_SETS, compute_auditory_tables
from roomtone.papers.excerpts import CHANGE_SECONDS
from roomtone.papers.results import Result
from roomtone.papers.single_change import (
    METHOD_SYMBOLS,
    SplitScorer,
    Trajectory,
    fuse_changes,
    interleave_columns,
)
from roomtone_device.errors import RoomtoneError
from roomtone_device.features.spectrum import Float32Array
from roomtone_device.system.parallel import map_in_threads

TABLE_TITLES = {
    "positions": "One change in 20 s, over d = 1 to 24: mean square and median error, and misses"
}
ROW_NAMES = (*(name.upper() for name in FEATURE_SETS), "joint", "fusion")
# The five sets with the lowest error in the paper, which proposes to combine them.
_COMBINED_SETS = ("bfb", "lfcc", "lpc", "gtfsd", "gtemx")
_DIMENSIONS = range(1, FEATURE_COUNT + 1)
PLOTTED_DIMENSION = 6


def run_experiment(excerpts: Iterable[Float32Array]) -> tuple[Float64Array, dict[str, Trajectory]]:
    """Return the position errors of all `excerpts`, and the first one's trajectories."""
    remaining_excerpts = iter(excerpts)
    first_excerpt = next(remaining_excerpts, None)
    if first_excerpt is None:
        raise RoomtoneError(
            f"No labelled boundary has {CHANGE_SECONDS} s of audio on each side. "
            "Label one, in seconds from the start of its recording."
        )
    trajectories = {
        name.upper(): SplitScorer(table).compute_trajectory("delta-bic", PLOTTED_DIMENSION)
        for name, table in compute_auditory_tables([first_excerpt], FEATURE_SETS).items()
    }
    errors = map_in_threads(compute_position_errors, chain([first_excerpt], remaining_excerpts))
    return np.array(list(errors)), trajectories


def compute_position_errors(excerpt: Float32Array) -> Float64Array:
    """Return errors in seconds, NaN for a miss, with shape (`ROW_NAMES`, methods, d)."""
    tables = compute_auditory_tables([excerpt], FEATURE_SETS)
    tables["joint"] = interleave_columns([tables[name] for name in _COMBINED_SETS], FEATURE_COUNT)
    changes = {}
    for name, table in tables.items():
        scorer = SplitScorer(table)
        changes[name] = [
            scorer.compute_trajectory(method, d).change
            for method in METHOD_SYMBOLS
            for d in _DIMENSIONS
        ]
    changes["fusion"] = list(
        map(fuse_changes, zip(*(changes[name] for name in _COMBINED_SETS), strict=True))
    )
    offsets = [[change.offset if change else np.nan for change in row] for row in changes.values()]
    errors: Float64Array = (
        np.array(offsets).reshape(len(ROW_NAMES), -1, FEATURE_COUNT) - CHANGE_SECONDS
    )
    return errors


def summarize_errors(errors: Float64Array) -> Iterator[Result]:
    """Yield the table cells for the `errors` of `run_experiment`: over all d, and per d."""
    for row_index, name in enumerate(ROW_NAMES):
        for method_index, symbol in enumerate(METHOD_SYMBOLS.values()):
            subsets = {("positions", name): errors[:, row_index, method_index]}
            subsets |= {
                ("by-size", f"{name}:{d}"): errors[:, row_index, method_index, d - 1]
                for d in _DIMENSIONS
            }
            for (table, label), subset in subsets.items():
                for metric, value in _compute_metrics(subset).items():
                    yield Result(table, label, f"{symbol} {metric}", value)


def _compute_metrics(errors: Float64Array) -> dict[str, float | None]:
    absolute_errors = np.abs(errors[~np.isnan(errors)])
    return {
        "MSE s²": float(np.mean(absolute_errors**2)) if len(absolute_errors) else None,
        "median s": float(np.median(absolute_errors)) if len(absolute_errors) else None,
        "missed": 1 - len(absolute_errors) / errors.size,
    }
