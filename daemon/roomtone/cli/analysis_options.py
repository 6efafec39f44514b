"""Options shared by `segment`, `features`, `evaluate` and `study`, and their defaults."""

from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

import click

from roomtone.cli import options
from roomtone.cli.context import get_context
lazy from roomtone.analysis.tables import is_table
lazy from roomtone.papers.recipes import PUBLISHED_PCA_RECIPE, Recipe

FILE_PATH = click.Path(dir_okay=False, readable=False, path_type=Path)
MULTI_CHANGE_METHODS = ("online", "growing-window")
_SINGLE_CHANGE_FEATURES = "mfcc:12"

penalty_option = click.option(
    "--penalty",
    type=options.parse_penalty_argument,
    metavar="X",
    help="A higher value gives fewer boundaries. [default: 1]",
)
paths_argument = click.argument(
    "paths", type=click.Path(readable=False, path_type=Path), nargs=-1, required=True
)
jobs_option = click.option(
    "-j",
    "--jobs",
    "process_count",
    type=click.IntRange(1),
    metavar="N",
    help="The number of files to process at once. [default: one for each core, if memory allows]",
)
tier_option = click.option(
    "--tier",
    metavar="NAME",
    help="The tier or column to read from each label file. [default: place]",
)
labels_option = click.option(
    "--labels",
    type=FILE_PATH,
    multiple=True,
    help="Audacity labels, TextGrid, EAF, RTTM or CSV, once for each file. "
    "[default: the one with the same name next to it]",
)


def parse_recipe_argument(text: str) -> Recipe:
    """Convert a `--features` value. Use as a click `type`."""
    try:
        return Recipe.parse(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def resolve_recipe(files: Sequence[Path], method: str, recipe: Recipe | None) -> Recipe | None:
    """Return `recipe` or the default for `method`. None selects table columns or frames."""
    table_paths = [file for file in files if is_table(file)]
    if table_paths and recipe:
        raise click.UsageError(
            f"--features is for audio, and {table_paths[0]} is a table of features."
        )
    if recipe or method == "online" or len(table_paths) == len(files):
        return recipe
    if table_paths:
        raise click.UsageError(f"Give --method {method} all audio or all tables, not a mix.")
    return parse_recipe_argument(
        PUBLISHED_PCA_RECIPE if method in MULTI_CHANGE_METHODS else _SINGLE_CHANGE_FEATURES
    )


def resolve_penalty(penalty: float | None, method: str) -> float:
    """Return `penalty` or its default: the config's for "online", and otherwise λ = 1."""
    return penalty or (get_context().config.detection.penalty if method == "online" else 1.0)


def pair_label_paths(
    files: Sequence[Path], labels_paths: Sequence[Path]
) -> list[tuple[Path, Path | None]]:
    if labels_paths and len(labels_paths) != len(files):
        raise click.UsageError(f"Give --labels once for each of the {len(files)} files, in order.")
    return list(zip_longest(files, labels_paths))
