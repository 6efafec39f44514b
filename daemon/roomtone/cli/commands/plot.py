"""The `plot` command, which draws the spectrogram of a day or a file."""

from datetime import date
from functools import partial
from pathlib import Path

import click

from roomtone.cli import options
from roomtone.cli.context import get_context
from roomtone.cli.filters import FilterOptions, source_option
from roomtone.cli.output import show_progress
from roomtone.pipeline.reader import open_reader
lazy from roomtone.analysis.labels import read_labels
lazy from roomtone.export import figures, plot_data
lazy from roomtone.export.output_files import validate_output_path
lazy from roomtone.export.plots import save_plot
lazy from roomtone.export.selection import find_file_recording

_FILE_PATH = click.Path(dir_okay=False, readable=False, path_type=Path)


@click.command("plot")
@click.argument("day_or_file", metavar="[DAY|FILE]", required=False)
@click.option(
    "-o",
    "--output",
    "output_path",
    type=_FILE_PATH,
    help="A .png or .svg file. [default: DAY.png or FILE.png]",
)
@click.option(
    "--day", type=options.parse_day_argument, metavar="DAY", help="Equivalent to the DAY argument."
)
@source_option
@click.option(
    "--marks", "labels_path", type=_FILE_PATH, help="Reference boundaries: Audacity labels or CSV."
)
@click.option(
    "--statistics",
    "include_statistics",
    is_flag=True,
    help="Also plot the seven statistics of each band.",
)
@click.option(
    "--start", type=options.parse_time_argument, metavar="TIME", help="The start time of FILE."
)
def plot_day_or_file(
    day_or_file: str | None,
    output_path: Path | None,
    day: date | None,
    source: str | None,
    labels_path: Path | None,
    include_statistics: bool,
    start: float | None,
) -> None:
    """Plot a day or an audio file, with its boundaries and places.

    The default is the latest day. FILE does not have to be ingested.
    """
    if day_or_file and day:
        raise click.UsageError("Give a day or a file, not both.")
    audio_path = Path(day_or_file) if day_or_file and _is_path(day_or_file) else None
    if (audio_path and source) or (not audio_path and start is not None):
        raise click.UsageError("--source applies only to a day, and --start only to a file.")
    if day_or_file and not audio_path:
        day = options.parse_day_argument(day_or_file)
    context = get_context()
    with open_reader(context.data_directory) as db:
        subject = audio_path or day or plot_data.find_latest_day(db, context)
        output_path = output_path or Path(f"{audio_path.stem if audio_path else subject}.png")
        # Validate everything before decoding the audio, which can take minutes.
        figures.validate_image_path(output_path)
        validate_output_path(output_path, db, context.data_directory)
        figures.create_figure(1, 1)  # Raises if matplotlib is not installed.
        labels = read_labels(labels_path, context.timezone) if labels_path else []
        if isinstance(subject, date):
            FilterOptions(source=source).resolve(db)  # Raises if the source is unknown.
            print_warning = partial(click.echo, err=True)
            data = plot_data.load_day(db, subject, source, context.timezone, print_warning)
        elif start is None and (recording := find_file_recording(db, subject)):
            data = plot_data.load_upload(db, recording, subject, context.timezone)
        else:
            with show_progress(subject.name) as report_progress:
                data = plot_data.analyze_file(context, subject, start, report_progress)
    reference_times = plot_data.convert_labels_to_times(labels, data)
    save_plot(data, output_path, reference_times, include_statistics=include_statistics)
    click.echo(output_path)


def _is_path(argument: str) -> bool:
    return Path(argument).exists() or "/" in argument or bool(Path(argument).suffix)
