"""Extracts the features that a recipe names from an audio file."""

from collections.abc import Collection
from datetime import tzinfo
from itertools import accumulate
from pathlib import Path

from roomtone.analysis.progress import ProgressCallback
from roomtone.analysis.tables import FeatureTable, read_table
from roomtone.papers import auditory
from roomtone.papers.minute_features import compute_minute_tables
from roomtone.papers.recipes import Recipe
from roomtone.papers.single_change import validate_table_size
from roomtone_device.audio.reader import read_samples
from roomtone_device.errors import RoomtoneError


def extract_features(
    path: Path, names: Collection[str], progress: ProgressCallback | None = None
) -> dict[str, FeatureTable]:
    """Return a table for each of `names`: all one-minute features or all auditory features."""
    is_auditory = all(name in auditory.FEATURE_SETS for name in names)
    compute_tables = auditory.compute_auditory_tables if is_auditory else compute_minute_tables
    tables = compute_tables(read_samples(path, progress=progress), names)
    if not tables:
        raise RoomtoneError(f"{path} is too short to analyse. Give a longer recording.")
    return tables


def load_feature_table(path: Path, recipe: Recipe | None, timezone: tzinfo | None) -> FeatureTable:
    """Compute `recipe` from the audio at `path`, or read `path` as a table if `recipe` is None."""
    if recipe is None:
        return read_table(path, timezone)
    return recipe.build_tables([extract_features(path, recipe.names)])[0]


def validate_single_change_duration(path: Path, recipe: Recipe) -> None:
    """Reject audio that is too long for a single-change search, before the slow filters run."""
    for sample_count in accumulate(map(len, read_samples(path))):
        row_count = sample_count // auditory.HOP_SAMPLES - 1
        validate_table_size(row_count, recipe.column_count, auditory.STEP_SECONDS)
