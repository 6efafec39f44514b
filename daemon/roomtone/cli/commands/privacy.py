"""The commands `pause`, `resume` and `forget`."""

import math
import shlex
import time
from pathlib import Path

import click

from roomtone.cli.columns import format_iso_time
from roomtone.cli.context import get_context
from roomtone.cli.filters import FilterOptions, sources_option
from roomtone.cli.options import (
    parse_duration_argument,
    parse_end_time_argument,
    parse_offset_argument,
    parse_time_argument,
)
from roomtone.common.data_directory import DataDirectory
from roomtone.common.disk_reserve import release_reserve
from roomtone.common.recorder_time import get_current_time
from roomtone.common.times import format_duration, format_iso, format_offset
from roomtone.pipeline.reader import open_reader
from roomtone.storage.connection import has_database
from roomtone.storage.sources import add_displaced_sources
from roomtone.storage.timelines import QueryFilter
from roomtone.storage.uploads import resolve_upload
from roomtone_device.capture import muting, pause, state
from roomtone_device.errors import RoomtoneError
lazy from roomtone.operations import erase
lazy from roomtone_device.protocol.messages import MAX_SECONDS

_CLOSE_TIMEOUT_SECONDS = 3
_POLL_INTERVAL_SECONDS = 0.05


@click.command("pause")
@click.argument("duration_words", nargs=-1, metavar="[DURATION]")
def pause_capture(duration_words: tuple[str, ...]) -> None:
    """Close the microphone for a duration such as 30m, or until `resume`."""
    duration_text = " ".join(duration_words)
    seconds = parse_duration_argument(duration_text) if duration_words else pause.INDEFINITE
    data_directory = _require_data_directory("paused")
    pause.start_pause(data_directory.pause_path, seconds)
    start = get_current_time(get_context())
    # The user expects that nothing is recorded once this command has returned.
    _wait_for_microphone_close(data_directory.capture_state_path)
    if pause.get_pause_end(data_directory.pause_path) == pause.INDEFINITE:
        click.echo("Paused until `roomtone resume`.")
    else:
        click.echo(f"Paused until {_format_timestamp(start + seconds)}.")
    if not data_directory.capture_state_path.exists():
        click.echo(
            f"No recorder has used {data_directory.root} yet. If one is running, check --data."
        )


@click.command("resume")
def resume_capture() -> None:
    """End a pause."""
    context = get_context()
    paths = _require_data_directory("resumed").capture_paths
    pause.end_pause(paths.pause)
    match muting.get_mute_reason(paths, context.config.microphone, context.timezone):
        case muting.QUIET_HOURS:
            click.echo("Resumed. The microphone stays closed until the quiet hours end.")
        case muting.CLOCK_NOT_SET:
            click.echo(
                "Resumed. Quiet hours keep the microphone closed until the clock is synchronised, "
                "or set with `roomtone clock set`."
            )
        case _:
            click.echo("Resumed.")


@click.command("forget")
@click.argument("start_text", metavar="[FROM", required=False)
@click.argument("end_text", metavar="TO]", required=False)
@sources_option
@click.option(
    "--file",
    "upload_path",
    type=click.Path(readable=False, path_type=Path),
    help="This upload, dated or not: all of it, or between offsets FROM and TO such as 0:05:00.",
)
@click.option("--yes", "-y", "is_confirmed", is_flag=True, help="Do not ask for confirmation.")
def forget_span(
    start_text: str | None,
    end_text: str | None,
    sources: tuple[str, ...],
    upload_path: Path | None,
    is_confirmed: bool,
) -> None:
    """Permanently erase the frames and stored audio of a time span.

    Every minute that overlaps the span is erased. `forget 20m now` erases the last 20 minutes.
    """
    if upload_path and sources:
        raise click.UsageError("Give --file or --source, not both.")
    texts = None if start_text is None or end_text is None else (start_text, end_text)
    if texts is None and (start_text is not None or not upload_path):
        raise click.UsageError("Give FROM and TO, or --file.")
    context = get_context()
    span = _parse_span(texts, is_offsets=bool(upload_path)) if texts else None
    with release_reserve(_require_data_directory("erased")):
        if upload_path:
            result = _forget_upload(upload_path, span, is_confirmed)
        else:
            assert span
            result = _forget_time(QueryFilter(*span, sources), is_confirmed)
    _print_result(result)
    if server := context.config.link.server:
        click.echo(f"Frames already sent are stored at {server}. Run `forget` there too.")


def _parse_span(texts: tuple[str, str], *, is_offsets: bool) -> tuple[float, float]:
    if is_offsets:
        start, end = map(parse_offset_argument, texts)
    else:
        start, end = parse_time_argument(texts[0]), parse_end_time_argument(texts[1])
    if end <= start:
        raise click.UsageError("FROM must come before TO.")
    return start, end


def _forget_time(query_filter: QueryFilter, is_confirmed: bool) -> erase.EraseResult:
    context, start, end = get_context(), query_filter.start, query_filter.end
    if not context.config.link.server:  # A linked recorder has no list of its sources.
        sources = set(query_filter.sources) - {context.config.microphone.source}
        with open_reader(context.data_directory) as db:
            FilterOptions(source=tuple(sources)).resolve(db)
            query_filter = QueryFilter(start, end, add_displaced_sources(db, query_filter.sources))
    if not is_confirmed:
        click.confirm(
            f"Permanently erase {format_duration(end - start)}, "
            f"from {_format_timestamp(start)} to {_format_timestamp(end)}?",
            abort=True,
        )
    return erase.erase_span(context, query_filter)


def _forget_upload(
    path: Path, offsets: tuple[float, float] | None, is_confirmed: bool
) -> erase.EraseResult:
    context = get_context()
    with open_reader(context.data_directory) as db:
        recording, stored_path = resolve_upload(db, path, include_removed=True)
    if offsets and offsets[0] >= recording.seconds:
        raise RoomtoneError(
            f"FROM is {format_offset(offsets[0])}, but {stored_path} ends at "
            f"{format_offset(recording.seconds)}. With --file, give offsets from its start."
        )
    if not is_confirmed:
        extent = " to ".join(map(format_offset, offsets)) if offsets else "all"
        click.confirm(f"Permanently erase {extent} of {stored_path}?", abort=True)
    return erase.erase_offsets(context, recording.key, *(offsets or (0, MAX_SECONDS)))


def _print_result(result: erase.EraseResult) -> None:
    directory = get_context().data_directory
    click.echo(f"Erased {result.frame_count} frames, and any audio stored with them.")
    if not result.frame_count and not get_context().config.link.server:
        click.echo(f"The diary in {directory.root} had no frames there.")
    if result.place_names:
        click.echo(f"Place names removed with their last visit: {len(result.place_names)}.")
    for path in result.unmodified_paths:
        click.echo(f"Not changed, and may still contain data of that span: {path}")
    if result.is_broker_stale:
        click.echo("The MQTT broker did not answer. `detect` replaces its retained messages later.")
    if result.unreached_recordings:
        click.echo(
            "These recordings have no reliable date, so they may still hold part of that span. It "
            "is erased from each when its date is set. To erase all of one now:"
        )
    for recording in result.unreached_recordings:
        comment = f"{format_duration(recording.seconds)}, {recording.date_doubt or 'undated'}"
        click.echo(f"  {_format_forget_command(recording)}  # {comment}")


def _format_forget_command(recording: erase.UnreachedRecording) -> str:
    if recording.path or recording.origin is None:
        return shlex.join(["roomtone", "forget", "--file", recording.path or "?"])
    # Whole seconds inside the recording, so that its neighbours are not included.
    times = math.ceil(recording.origin), math.floor(recording.origin + recording.seconds)
    start, end = (str(format_iso(timestamp, get_context().timezone)) for timestamp in times)
    return shlex.join(["roomtone", "forget", start, end, "--source", recording.source])


def _require_data_directory(outcome: str) -> DataDirectory:
    directory = get_context().data_directory
    if not has_database(directory) and not directory.root.is_dir():
        raise RoomtoneError(
            f"There is no data directory {directory.root}, so nothing was {outcome}. "
            "Give the recorder's directory with --data or ROOMTONE_DATA."
        )
    directory.create()
    return directory


def _wait_for_microphone_close(state_path: Path) -> None:
    deadline = time.monotonic() + _CLOSE_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        capture_state = state.load_state(state_path)
        if capture_state is None or capture_state.condition != state.LISTENING:
            return
        time.sleep(_POLL_INTERVAL_SECONDS)


def _format_timestamp(timestamp: float) -> str | None:
    return format_iso_time(format_iso(timestamp, get_context().timezone))
