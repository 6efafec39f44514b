"""Computes a recipe for all files of a batch."""

from collections.abc import Iterable
from functools import partial

from roomtone.analysis.tables import FeatureTable
from roomtone.cli.file_batch import FileBatch
from roomtone.papers.extraction import extract_features
from roomtone.papers.recipes import Recipe


def compute_batch_tables(
    batch: FileBatch, indexes: Iterable[int], recipe: Recipe
) -> dict[int, FeatureTable]:
    """Return the tables of the files at `indexes`. Principal components are fitted to them all."""
    jobs = {i: partial(extract_features, batch.files[i], recipe.names) for i in indexes}
    features = batch.run_jobs("Extracting features", jobs)
    return dict(zip(features, recipe.build_tables(list(features.values())), strict=True))
