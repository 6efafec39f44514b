"""The `features` command: exports the features of recordings."""

import sys
from pathlib import Path

import click

from roomtone.cli.analysis_options import (
    FILE_PATH,
    jobs_option,
    parse_recipe_argument,
    paths_argument,
    resolve_recipe,
)
from roomtone.cli.file_batch import FileBatch
lazy from roomtone.analysis.table_writer import TABLE_SUFFIXES, save_tables, write_tables_csv
lazy from roomtone.cli.batch_features import compute_batch_tables
lazy from roomtone.papers.recipes import Recipe


@click.command("features")
@paths_argument
@click.option(
    "--features",
    "recipe",
    type=parse_recipe_argument,
    default="bark21.mean_db+bark21.mean_entropy+bark21.quiet_db",
    show_default=True,
    metavar="RECIPE",
)
@click.option(
    "-o",
    "--out",
    "output_path",
    type=FILE_PATH,
    help="A .csv, .csv.gz or .npz file. [default: print CSV]",
)
@jobs_option
def export_features(
    paths: tuple[Path, ...], recipe: Recipe, output_path: Path | None, process_count: int | None
) -> None:
    """Export the features of recordings as one CSV or NPZ table.

    PATHS are audio files or directories. For a directory or several files, the table has a `file`
    column.

    A RECIPE is one name or several joined by +. They are all of one of these two kinds:

    \b
    BASE.STATISTIC, one row per minute. Add :N for N principal components.
      BASE       linear21 linear42 bark21 bark42 mfcc21 mfcc40
      STATISTIC  mean_linear deviation_linear relative_deviation_linear
                 mean_db deviation_db; and, except for mfcc21 and mfcc40,
                 mean_entropy relative_deviation_entropy modulation
      bark21.quiet_db is the online detector's input.

    \b
    SET, one row every 15 ms. Add :N for the first N of its 24 features.
      mfcc bfb lfcc lpc gfcc gtaci gtfmn gtfsd gtpmn gtpsd gtpmx gtemx
      cochleagram correlogram
    """
    if output_path and not output_path.name.lower().endswith(TABLE_SUFFIXES):
        raise click.UsageError(f"--out {output_path} must end in {' or '.join(TABLE_SUFFIXES)}.")
    if output_path:
        output_path.parent.stat()  # Report a missing directory before the feature extraction.
    batch = FileBatch(paths, process_count)
    resolve_recipe(batch.files, "online", recipe)
    tables = compute_batch_tables(batch, range(len(batch.files)), recipe)
    file_names = [str(batch.files[index]) for index in tables if batch.has_file_column]
    if output_path:
        save_tables(list(tables.values()), output_path, file_names)
    else:
        write_tables_csv(list(tables.values()), sys.stdout, file_names)
    batch.raise_for_failures()
