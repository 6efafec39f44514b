"""The `export` and `clip` commands, which write episodes and audio for other programs."""

import re
import sqlite3
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from roomtone.cli import options
from roomtone.cli.completion import complete_place
from roomtone.cli.context import get_context
from roomtone.cli.filters import FilterOptions, add_filter_options, source_option
from roomtone.cli.output import add_output_options, show_progress
from roomtone.cli.record_ids import parse_conversation_id, parse_record_id
from roomtone.common.text import sanitize_text
from roomtone.common.times import format_duration
from roomtone.export.audio_locator import iter_audio_segments
from roomtone.export.episode_export import FORMATS_BY_SUFFIX, render_export, write_export
from roomtone.export.episode_formats import describe_date_doubts
from roomtone.export.output_files import validate_output_path
from roomtone.operations.edits.statements import describe_span
from roomtone.pipeline.reader import open_reader
from roomtone.storage.conversations import get_conversation
from roomtone.storage.queries import (
    get_episode,
    list_episodes,
    list_episodes_at,
    list_episodes_in_span,
)
from roomtone.storage.records import Episode
from roomtone.storage.timelines import QueryFilter, Span
from roomtone_device.errors import RoomtoneError
lazy from roomtone.export import clips
lazy from roomtone.export.selection import get_recorded_span

_FILE_PATH = click.Path(dir_okay=False, readable=False, path_type=Path)


@click.command("export")
@click.option(
    "-f",
    "--format",
    "format_name",
    type=click.Choice(list(FORMATS_BY_SUFFIX.values()), case_sensitive=False),
    help="[default: from the output file's suffix; csv on standard output]",
)
@click.option("-o", "--output", "output_path", type=_FILE_PATH, help="[default: standard output]")
@click.option(
    "--file", "upload_path", type=_FILE_PATH, help="Only this upload, with offsets from its start."
)
@click.option(
    "--conversations",
    "selects_conversations",
    is_flag=True,
    help="Write conversations instead of episodes.",
)
@add_filter_options
@add_output_options
def export_episodes(
    format_name: str | None,
    output_path: Path | None,
    upload_path: Path | None,
    selects_conversations: bool,
    filters: FilterOptions,
    output_format: str | None,
) -> None:
    """Write episodes as CSV, JSON, iCalendar, CUE or annotation labels.

    Offsets in labels and CUE sheets match the audio that `clip` writes for the same span, or the
    upload given by --file.
    """
    format_name = _resolve_format(format_name, output_format, output_path)
    if upload_path and replace(filters, places=()) != FilterOptions():
        raise click.UsageError("--file sets the span and source; the only other filter is --place.")
    context = get_context()
    with open_reader(context.data_directory) as db:
        if output_path:
            validate_output_path(output_path, db, context.data_directory)
        chunks = render_export(
            db,
            format_name,
            filters.resolve(db),
            upload_path=upload_path,
            output_path=output_path,
            timezone=context.timezone,
            selects_conversations=selects_conversations,
            report_warning=partial(click.echo, err=True),
        )
        if output_path:
            write_export(chunks, format_name, output_path)
        else:
            for chunk in chunks:
                click.echo(chunk.encode(), nl=False)


def _resolve_format(
    format_option: str | None, format_flag: str | None, output_path: Path | None
) -> str:
    """Return the format from `--format`, from `--json` or `--csv`, or from `output_path`."""
    if format_option and format_flag and format_option != format_flag:
        raise click.UsageError(
            f"Give one format, not both --format {format_option} and --{format_flag}."
        )
    default_format = FORMATS_BY_SUFFIX.get(output_path.suffix.lower()) if output_path else "csv"
    if format_name := format_option or format_flag or default_format:
        return format_name
    raise click.UsageError(f"Give --format, or one of the suffixes {', '.join(FORMATS_BY_SUFFIX)}.")


@click.command("clip")
@click.argument("span_arguments", metavar="[EPISODE | TIME | FROM TO]", nargs=-1)
@click.option(
    "--day",
    type=options.parse_day_span_argument,
    metavar="DAY",
    help="All audio of this day or period.",
)
@click.option(
    "--place",
    metavar="PLACE",
    shell_complete=complete_place,
    help="The latest visit to this place, by name or number.",
)
@source_option
@click.option(
    "-o",
    "--output",
    "output_path",
    type=_FILE_PATH,
    default="clip.wav",
    help="A .wav, .flac, .mp3, .m4a or .opus file. [default: clip.wav]",
)
@click.option(
    "--mute-speech",
    "mutes_speech",
    is_flag=True,
    help="Replace speech with silence. It is no guarantee.",
)
@click.option("--force", is_flag=True, help="Replace an existing file, unless it is an upload.")
def export_clip(
    span_arguments: tuple[str, ...],
    day: tuple[float, float] | None,
    place: str | None,
    source: str | None,
    output_path: Path,
    mutes_speech: bool,
    force: bool,
) -> None:
    """Write the audio of an episode, a conversation or a span to a file.

    EPISODE is an id from `roomtone episodes`, such as e12, or from `roomtone conversations`,
    such as c12. TIME selects the episode at that time.
    """
    if len(span_arguments) > 2 or sum(map(bool, (span_arguments, day, place))) != 1:
        raise click.UsageError("Give an episode's id, a time, FROM and TO, --day or --place.")
    if output_path.suffix.lower() not in clips.FORMATS_BY_SUFFIX:
        raise click.UsageError(
            f"{output_path} must have one of the suffixes {', '.join(clips.FORMATS_BY_SUFFIX)}."
        )
    context = get_context()
    with open_reader(context.data_directory) as db:
        validate_output_path(output_path, db, context.data_directory)
        if output_path.is_file() and not force:
            raise RoomtoneError(
                f"{output_path} exists. Choose another name with -o, or use --force."
            )
        FilterOptions(source=source).resolve(db)  # Raises if the source is unknown.
        episode = _find_episode(db, span_arguments, place, source)
        span = episode.span if episode else _resolve_span(db, span_arguments, day, source)
        clips.validate_duration(span)
        segments = list(iter_audio_segments(db, context.data_directory, span))
        date_doubts = describe_date_doubts(list_episodes_in_span(db, span))
    if not segments:
        raise RoomtoneError(
            "There is no audio for that span: it was not retained, its file has changed or moved, "
            "or it is on another recorder. `roomtone relink` finds files that have moved."
        )
    with show_progress(output_path.name) as report_progress:
        clips.write_clip(segments, span, output_path, report_progress, mutes_speech=mutes_speech)
    seconds = span.end - span.start
    silent_seconds = seconds - sum(end - start for start, end in clips.merge_audio_ranges(segments))
    summary = f"{output_path}: {format_duration(seconds)}"
    if silent_seconds >= 1:
        summary += f", of which {format_duration(silent_seconds)} had no audio and is silent"
    click.echo(summary)
    if episode and (place or span_arguments[0].isdecimal()):
        period = describe_span(span, context.timezone)
        click.echo(sanitize_text(f"This is episode e{episode.id}: {episode.place}, {period}."))
    if date_doubts:
        click.echo(date_doubts, err=True)


def _find_episode(
    db: sqlite3.Connection, span_arguments: tuple[str, ...], place: str | None, source: str | None
) -> Episode | None:
    """Return the latest visit to `place`, or the episode whose id is in `span_arguments`."""
    if place:
        query_filter = FilterOptions(source=source, places=(place,)).resolve(db)
        if episodes := list_episodes(db, query_filter, limit=1):
            return episodes[0]
        raise RoomtoneError(f"There is no visit to {place!r}. `roomtone episodes` lists visits.")
    if (conversation_id := parse_conversation_id(" ".join(span_arguments))) is not None:
        return get_conversation(db, conversation_id)
    if match := re.fullmatch(r"place ?([0-9]+)", " ".join(span_arguments), re.IGNORECASE):
        raise click.UsageError(
            f"{match[0]!r} is a place, not an episode. "
            f"For its latest visit, run `roomtone clip --place {match[1]}`."
        )
    episode_id = parse_record_id(span_arguments[0], "episode") if len(span_arguments) == 1 else None
    return None if episode_id is None else get_episode(db, episode_id)


def _resolve_span(
    db: sqlite3.Connection,
    span_arguments: tuple[str, ...],
    day: tuple[float, float] | None,
    source: str | None,
) -> Span:
    if len(span_arguments) == 1:
        timestamp = options.parse_time_argument(span_arguments[0])
        return get_recorded_span(list_episodes_at(db, timestamp, source))
    if day:
        start, end = day
    else:
        start = options.parse_time_argument(span_arguments[0])
        end = options.parse_end_time_argument(span_arguments[1])
    if end <= start:
        raise click.UsageError("TO must be later than FROM.")
    return get_recorded_span(list_episodes(db, QueryFilter(start, end, source)), start, end)
