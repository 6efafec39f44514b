"""The `study` command: runs the two papers' experiments on the user's recordings."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import click

from roomtone.cli.analysis_options import (
    labels_option,
    pair_label_paths,
    paths_argument,
    tier_option,
)
from roomtone.cli.context import get_context
from roomtone.cli.file_batch import list_input_files
from roomtone.cli.output import add_output_options, print_rows, show_progress
from roomtone.common.text import write_csv
from roomtone.export.figures import PlotExtraMissingError, create_figure
lazy from roomtone.analysis.evaluation import LabelledRecording
lazy from roomtone.analysis.progress import track_progress
lazy from roomtone.analysis.tables import is_table
lazy from roomtone.papers import excerpts, first_paper, plots, second_paper
lazy from roomtone.papers.extraction import extract_features
lazy from roomtone.papers.minute_features import REPRESENTATIONS
lazy from roomtone.papers.results import Result


@click.command("study")
@paths_argument
@labels_option
@tier_option
@click.option("--paper", type=click.Choice(["first", "second"]), help="[default: both]")
@click.option(
    "--join",
    is_flag=True,
    help="The files are unlabelled clips of one source each. Run the second paper's "
    "experiment on each clip joined to each of the next four.",
)
@click.option(
    "-o",
    "--out",
    "output_directory",
    type=click.Path(file_okay=False, path_type=Path),
    default="study",
    show_default=True,
    help="The directory for the figures, and for all results as CSV.",
)
@add_output_options
def run_study(
    paths: tuple[Path, ...],
    labels: tuple[Path, ...],
    tier: str | None,
    paper: str | None,
    join: bool,
    output_directory: Path,
    output_format: str | None,
) -> None:
    """Rerun the two papers' experiments on labelled recordings."""
    files = list_input_files(paths)
    if table := next(filter(is_table, files), None):
        raise click.UsageError(f"{table} is not audio. Give label files with --labels.")
    if join and (labels or paper == "first" or len(files) < 2):
        raise click.UsageError("--join takes two or more clips, and no --labels or --paper first.")
    recordings = [
        LabelledRecording.load(file, labels_path, get_context().timezone, tier)
        for file, labels_path in pair_label_paths(files, labels)
        if not join
    ]
    output_directory.mkdir(parents=True, exist_ok=True)
    figure_directory: Path | None = output_directory
    try:
        create_figure(1, 1)
    except PlotExtraMissingError as error:
        click.echo(f"Skipping the figures. {error}", err=True)
        figure_directory = None
    results = []
    if paper != "second" and not join:
        results += _run_first_paper(recordings, figure_directory)
    if paper != "first":
        results += _run_second_paper(recordings, files if join else (), figure_directory)
    rows = [asdict(result) for result in results]
    with (output_directory / "results.csv").open("w", encoding="utf-8", newline="") as file:
        write_csv(rows, file)
    if output_format:
        print_rows(rows, output_format)
    else:
        _print_tables(results, first_paper.TABLE_TITLES | second_paper.TABLE_TITLES)
        contents = "results and figures" if figure_directory else "results"
        click.echo(f"The {contents} are in {output_directory}.")


def _run_first_paper(
    recordings: Sequence[LabelledRecording], figure_directory: Path | None
) -> list[Result]:
    with show_progress("First paper: features") as report_progress:
        features = [
            extract_features(recording.path, REPRESENTATIONS)
            for recording in track_progress(recordings, len(recordings), report_progress)
        ]
    with show_progress("First paper: searches") as report_progress:
        results, curves = first_paper.run_experiment(recordings, features, report_progress)
    if figure_directory:
        plots.draw_roc(curves, figure_directory / "roc.png")
    return results


def _run_second_paper(
    recordings: Sequence[LabelledRecording], clips: Sequence[Path], figure_directory: Path | None
) -> list[Result]:
    with show_progress("Second paper") as report_progress:
        audio_excerpts = (
            excerpts.join_clips(clips, report_progress)
            if clips
            else excerpts.extract_labelled_excerpts(recordings, report_progress)
        )
        errors, trajectories = second_paper.run_experiment(audio_excerpts)
    if figure_directory:
        title = f"ΔBIC on the first excerpt, at d = {second_paper.PLOTTED_DIMENSION}"
        path = figure_directory / "trajectories.png"
        plots.draw_trajectories(trajectories, title, path, excerpts.CHANGE_SECONDS)
        plots.draw_errors(
            second_paper.ROW_NAMES, errors[:, :, 0], figure_directory / "positions.png"
        )
    return list(second_paper.summarize_errors(errors))


def _print_tables(results: Sequence[Result], titles: Mapping[str, str]) -> None:
    for table, title in titles.items():
        cells = [result for result in results if result.table == table]
        empty_row = dict.fromkeys(cell.column for cell in cells)
        rows = {cell.row: {"Features": cell.row, **empty_row} for cell in cells}
        for cell in cells:
            published = f" ({cell.published:.3f})" if cell.published else ""
            if cell.value is not None:
                rows[cell.row][cell.column] = f"{cell.value:.3f}{published}"
        if cells:
            click.echo(title)
            print_rows(list(rows.values()), None)
            click.echo()
