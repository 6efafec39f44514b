"""The `evaluate` command: scores detected boundaries against labels."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from datetime import tzinfo
from functools import partial
from pathlib import Path

import click

from roomtone.analysis.matching import TOLERANCE_SECONDS
from roomtone.cli.analysis_options import (
    FILE_PATH,
    MULTI_CHANGE_METHODS,
    jobs_option,
    labels_option,
    pair_label_paths,
    parse_recipe_argument,
    paths_argument,
    penalty_option,
    resolve_penalty,
    resolve_recipe,
    tier_option,
)
from roomtone.cli.context import get_context
from roomtone.cli.file_batch import FileBatch, Job
from roomtone.cli.output import Row, add_output_options, print_rows
from roomtone.common.times import format_offset
from roomtone.export.figures import create_figure, validate_image_path
lazy from roomtone.analysis.boundary_errors import BoundaryError
lazy from roomtone.analysis.evaluation import LabelledRecording
lazy from roomtone.analysis.place_scoring import PlaceScore, sum_place_scores
lazy from roomtone.analysis.progress import ProgressCallback
lazy from roomtone.analysis.scoring import Score, compute_sensitivity, sum_scores
lazy from roomtone.analysis.tables import FeatureTable, is_table, read_table
lazy from roomtone.cli.batch_features import compute_batch_tables
lazy from roomtone.operations.file_evaluation import Evaluation, Evaluator
lazy from roomtone.papers.methods import create_segmenter
lazy from roomtone.papers.plots import draw_roc
lazy from roomtone.papers.recipes import Recipe


@click.command("evaluate")
@paths_argument
@labels_option
@tier_option
@penalty_option
@click.option(
    "--method", type=click.Choice(MULTI_CHANGE_METHODS), default="online", show_default=True
)
@click.option(
    "--features", "recipe", type=parse_recipe_argument, metavar="RECIPE", help="As for `features`."
)
@click.option(
    "--tolerance",
    type=click.IntRange(0, 86_400),
    default=TOLERANCE_SECONDS,
    show_default=True,
    metavar="SECONDS",
    help="The maximum distance between a boundary and its label.",
)
@click.option("--plot", "plot_path", type=FILE_PATH, help="Plot the ROC curve, as PNG or SVG.")
@click.option(
    "--errors", "errors_only", is_flag=True, help="List the misses and false boundaries instead."
)
@jobs_option
@add_output_options
def evaluate_recordings(
    paths: tuple[Path, ...],
    labels: tuple[Path, ...],
    tier: str | None,
    penalty: float | None,
    method: str,
    recipe: Recipe | None,
    tolerance: int,
    plot_path: Path | None,
    errors_only: bool,
    process_count: int | None,
    output_format: str | None,
) -> None:
    """Score the boundaries and places of recordings against labels.

    PATHS are audio files, feature tables, or directories of audio. Sensitivity is at 98%
    specificity, interpolated on the ROC curve of a penalty sweep. The other scores are at the
    chosen penalty.
    """
    if plot_path:  # Validate before the slow analysis.
        if errors_only:
            raise click.UsageError("Give --errors or --plot, not both.")
        validate_image_path(plot_path)
        create_figure(1, 1)
    batch, timezone = FileBatch(paths, process_count), get_context().timezone
    recipe = resolve_recipe(batch.files, method, recipe)
    evaluator = Evaluator(resolve_penalty(penalty, method), tolerance, errors_only)
    label_jobs: dict[int, Job[LabelledRecording]] = {
        index: partial(_load_labels, *pair, timezone, tier)
        for index, pair in enumerate(pair_label_paths(batch.files, labels))
    }
    recordings = batch.run_jobs("Reading labels", label_jobs, in_parallel=False)
    tables = compute_batch_tables(batch, recordings, recipe) if recipe else {}
    jobs: dict[int, Job[Evaluation]] = {
        i: partial(_evaluate_recording, evaluator, recordings[i], tables.get(i), method, timezone)
        for i in tables or recordings
    }
    evaluations = [
        (str(batch.files[i]), item) for i, item in batch.run_jobs("Scoring", jobs).items()
    ]
    if errors_only:
        _print_errors(evaluations, output_format)
    else:
        curve = _print_scores(evaluations, output_format)
        if plot_path:
            draw_roc({method: curve}, plot_path)
    batch.raise_for_failures()


def _load_labels(
    path: Path,
    labels_path: Path | None,
    timezone: tzinfo | None,
    tier: str | None,
    _progress: ProgressCallback | None,
) -> LabelledRecording:
    return LabelledRecording.load(path, labels_path, timezone, tier)


def _evaluate_recording(
    evaluator: Evaluator,
    recording: LabelledRecording,
    table: FeatureTable | None,
    method: str,
    timezone: tzinfo | None,
    progress: ProgressCallback | None,
) -> Evaluation:
    if table is None and not is_table(recording.path):
        return evaluator.evaluate_audio(recording, progress)
    table = table or read_table(recording.path, timezone)
    return evaluator.evaluate_table(recording, table, partial(create_segmenter, method=method))


def _print_errors(evaluations: Sequence[tuple[str, Evaluation]], output_format: str | None) -> None:
    print_rows(
        [{"file": name, **asdict(error)} for name, item in evaluations for error in item.errors],
        output_format,
        format_row=_format_error,
        empty_message="No misses and no false boundaries.",
        field_names=["file", *(field.name for field in fields(BoundaryError))],
    )


def _print_scores(
    evaluations: Sequence[tuple[str, Evaluation]], output_format: str | None
) -> list[Score]:
    """Print a row for each file and, for several, one for all. Return their pooled ROC curve."""
    items = [item for _, item in evaluations]
    curve = list(map(sum_scores, zip(*(item.curve for item in items), strict=True)))
    rows = [
        _make_row(name, item.score, curve if len(items) == 1 else [], item.place_score)
        for name, item in evaluations
    ]
    if len(items) > 1:
        place_score = sum_place_scores(item.place_score for item in items)
        rows.append(_make_row("all", sum_scores(item.score for item in items), curve, place_score))
    print_rows(rows, output_format, format_row=_format_row)
    if not output_format and (error_count := sum(len(item.errors) for item in items)):
        click.echo(f"Misses and false boundaries: {error_count}. List them with --errors.")
    return curve


def _make_row(name: str, score: Score, curve: Sequence[Score], places: PlaceScore | None) -> Row:
    return {
        "file": name,
        "hours": score.minutes / 60,
        "true": score.true_count,
        "found": score.detected_count,
        "precision": score.precision,
        "recall": score.recall,
        "f1": score.f1,
        "false_per_hour": score.false_per_hour,
        "sensitivity": compute_sensitivity(curve) if curve and score.true_count else None,
        "true_places": places and places.true_count,
        "found_places": places and places.detected_count,
        "place_accuracy": places and places.matched_seconds / places.seconds,
        "purity": places and places.pure_seconds / places.seconds,
        "coverage": places and places.covered_seconds / places.seconds,
    }


def _format_row(row: Row) -> Row:
    return {
        key.replace("_", " ").capitalize(): f"{cell:.3f}" if isinstance(cell, float) else cell
        for key, cell in row.items()
    }


def _format_error(row: Row) -> Row:
    offsets = {
        key: format_offset(row[key]) for key in ("offset", "nearest") if row[key] is not None
    }
    return _format_row({**row, **offsets})
