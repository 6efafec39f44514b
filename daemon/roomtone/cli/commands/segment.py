"""The `segment` command: detects the boundaries or episodes in files, without a database."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, fields
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import Any

import click

from roomtone.analysis.label_writer import SUFFIXES_BY_LABEL_FORMAT
from roomtone.analysis.progress import ProgressCallback
from roomtone.cli.analysis_options import (
    FILE_PATH,
    MULTI_CHANGE_METHODS,
    jobs_option,
    parse_recipe_argument,
    paths_argument,
    penalty_option,
    resolve_penalty,
    resolve_recipe,
)
from roomtone.cli.context import get_context
from roomtone.cli.file_batch import FileBatch, Job
from roomtone.cli.output import Row, add_output_options, print_rows
from roomtone.common.times import format_duration, format_offset
lazy from roomtone.analysis.segment import Boundary, segment_file
lazy from roomtone.analysis.tables import is_table
lazy from roomtone.cli.batch_features import compute_batch_tables
lazy from roomtone.cli.label_files import plan_label_paths, write_label_file
lazy from roomtone.operations.file_episodes import FileEpisode, compute_episodes
lazy from roomtone.papers.extraction import load_feature_table, validate_single_change_duration
lazy from roomtone.papers.methods import search_table
lazy from roomtone.papers.plots import draw_trajectories
lazy from roomtone.papers.recipes import Recipe
lazy from roomtone.papers.single_change import METHOD_SYMBOLS, SplitScorer, fuse_changes
lazy from roomtone_device.audio.frames import read_frames

_SINGLE_CHANGE_METHODS = ("delta-bic", "glr", "hotelling")


@click.command("segment")
@paths_argument
@penalty_option
@click.option(
    "--method",
    type=click.Choice([*MULTI_CHANGE_METHODS, *_SINGLE_CHANGE_METHODS]),
    default="online",
    help="The online detector (the default), the first paper's growing window, or one of "
    "three searches for a single change in a short recording.",
)
@click.option(
    "--features",
    "recipes",
    type=parse_recipe_argument,
    multiple=True,
    metavar="RECIPE",
    help="As for `roomtone features`. For a single change, repeat it to fuse several results.",
)
@click.option(
    "--plot",
    "plot_path",
    type=FILE_PATH,
    help="Plot the single-change score trajectories, as PNG or SVG.",
)
@click.option("--episodes", is_flag=True, help="List episodes and their places instead.")
@click.option(
    "-f",
    "--format",
    "label_format",
    type=click.Choice(list(SUFFIXES_BY_LABEL_FORMAT), case_sensitive=False),
    help="Also write each file's episodes, as NAME.roomtone.TextGrid or the like. "
    "Implies --episodes.",
)
@click.option(
    "-o",
    "--out",
    "output_directory",
    type=click.Path(file_okay=False, path_type=Path),
    help="The directory for the files of --format. [default: next to each recording]",
)
@jobs_option
@add_output_options
def segment_files(
    paths: tuple[Path, ...],
    penalty: float | None,
    method: str,
    recipes: tuple[Recipe, ...],
    plot_path: Path | None,
    episodes: bool,
    label_format: str | None,
    output_directory: Path | None,
    process_count: int | None,
    output_format: str | None,
) -> None:
    """Find the boundaries or episodes in recordings or feature tables.

    Each of PATHS is audio, a directory of audio, or CSV with a `time` column, about one row per
    minute, and numeric columns.
    """
    if method in MULTI_CHANGE_METHODS and (plot_path or len(recipes) > 1):
        raise click.UsageError(
            "--plot and a second --features require --method delta-bic, glr or hotelling. "
            "To join features, write them as A+B."
        )
    if output_directory and not label_format:
        raise click.UsageError("--out requires --format. Redirect --csv or --json to save a table.")
    batch = FileBatch(paths, process_count)
    if plot_path and len(batch.files) > 1:
        raise click.UsageError(f"--plot takes one file, not {len(batch.files)}.")
    penalty = resolve_penalty(penalty, method)
    if episodes or label_format:
        if method != "online" or recipes or any(map(is_table, batch.files)):
            raise click.UsageError(
                "--episodes and --format take audio, and no --method or --features."
            )
        results = _find_all_episodes(batch, penalty, label_format, output_directory)
        _print_records(batch, results, FileEpisode, _format_episode, output_format)
    else:
        jobs = _create_boundary_jobs(batch, method, recipes, penalty, plot_path)
        format_row = _format_boundary if method in MULTI_CHANGE_METHODS else _format_single_change
        _print_records(
            batch, batch.run_jobs("Segmenting", jobs), Boundary, format_row, output_format
        )
    batch.raise_for_failures()


def _print_records(
    batch: FileBatch,
    records_by_index: Mapping[int, Sequence[Any]],
    record_type: type[Any],
    format_row: Callable[[Row], Row],
    output_format: str | None,
) -> None:
    file_keys = ["file"] if batch.has_file_column else []
    rows = [
        dict.fromkeys(file_keys, str(batch.files[index]))
        | {
            key: round(value, 3) if isinstance(value, float) else value
            for key, value in asdict(record).items()
        }
        for index, records in records_by_index.items()
        for record in records
    ]
    print_rows(
        rows,
        output_format,
        format_row=lambda row: {key.title(): row[key] for key in file_keys} | dict(format_row(row)),
        empty_message="No boundaries." if record_type is Boundary else "No episodes.",
        field_names=[*file_keys, *(field.name for field in fields(record_type))],
    )


def _find_all_episodes(
    batch: FileBatch, penalty: float, label_format: str | None, output_directory: Path | None
) -> dict[int, list[FileEpisode]]:
    paths = plan_label_paths(batch.files, label_format, output_directory) if label_format else []
    jobs = {
        index: partial(_find_episodes, file, penalty, label_format, paths[index] if paths else None)
        for index, file in enumerate(batch.files)
    }
    return batch.run_jobs("Segmenting", jobs)


def _find_episodes(
    file: Path,
    penalty: float,
    label_format: str | None,
    label_path: Path | None,
    progress: ProgressCallback | None,
) -> list[FileEpisode]:
    episodes = compute_episodes(read_frames(file, progress), penalty)
    if label_format and label_path and episodes:
        write_label_file(label_path, label_format, episodes, file)
    return episodes


def _create_boundary_jobs(
    batch: FileBatch,
    method: str,
    recipes: tuple[Recipe, ...],
    penalty: float,
    plot_path: Path | None,
) -> Mapping[int, Job[list[Boundary]]]:
    timezone, files = get_context().timezone, dict(enumerate(batch.files))
    resolved = [resolve_recipe(batch.files, method, recipe) for recipe in recipes or [None]]
    if method not in MULTI_CHANGE_METHODS:
        arguments = method, resolved, penalty, timezone, plot_path
        return {i: partial(_detect_single_change, file, *arguments) for i, file in files.items()}
    if method == "online" and not resolved[0]:
        return {i: partial(segment_file, file, penalty, timezone) for i, file in files.items()}
    tables = compute_batch_tables(batch, files, resolved[0]) if resolved[0] else files
    return {
        i: partial(search_table, table, method, penalty, timezone) for i, table in tables.items()
    }


def _detect_single_change(
    file: Path,
    method: str,
    recipes: Sequence[Recipe | None],
    penalty: float,
    timezone: tzinfo | None,
    plot_path: Path | None,
    _progress: ProgressCallback | None,
) -> list[Boundary]:
    trajectories = {}
    for recipe in recipes:
        if recipe and recipe.is_auditory:
            validate_single_change_duration(file, recipe)
        table = load_feature_table(file, recipe, timezone)
        trajectory = SplitScorer(table).compute_trajectory(method, len(table.names), penalty)
        trajectories[str(recipe or "All columns")] = trajectory
    if plot_path:
        draw_trajectories(trajectories, f"{METHOD_SYMBOLS[method]} of {file.name}", plot_path)
    change = fuse_changes(trajectory.change for trajectory in trajectories.values())
    return [change] if change else []


def _format_boundary(row: Row) -> Row:
    return {
        "Offset": format_offset(row["offset"]),
        "Announced": format_offset(row["announced"]),
        "Score": f"{row['score']:.1f}",
    }


def _format_episode(row: Row) -> Row:
    return {
        "Start": format_offset(row["start"]),
        "End": format_offset(row["end"]),
        "Length": format_duration(row["seconds"]),
        "Place": row["place"],
    }


def _format_single_change(row: Row) -> Row:
    return {"Offset": f"{row['offset']:.2f} s", "Score": f"{row['score']:.1f}"}
