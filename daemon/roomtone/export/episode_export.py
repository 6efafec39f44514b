"""The `export` operation: selects episodes and serializes them in one format."""

import sqlite3
from codecs import iterencode
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import tzinfo
from itertools import chain, islice
from pathlib import Path

from roomtone.analysis.label_writer import SUFFIXES_BY_LABEL_FORMAT, format_labels
from roomtone.export import episode_formats
from roomtone.export.output_files import open_output_file
from roomtone.storage.conversations import iter_conversations, list_conversations_in_span
from roomtone.storage.queries import iter_episodes, list_episodes_in_span
from roomtone.storage.recordings import Recording
from roomtone.storage.records import Conversation, Episode
from roomtone.storage.timelines import QueryFilter, Span
from roomtone.storage.uploads import resolve_upload
from roomtone_device.errors import RoomtoneError
lazy from roomtone.export.selection import find_upload_matching_span, get_recorded_span

FORMATS_BY_SUFFIX = {
    ".csv": "csv",
    ".json": "json",
    **{suffix.lower(): name for name, suffix in SUFFIXES_BY_LABEL_FORMAT.items()},
    ".ics": "ical",
    ".cue": "cue",
}


def render_export(
    db: sqlite3.Connection,
    format_name: str,
    query_filter: QueryFilter,
    *,
    upload_path: Path | None,
    output_path: Path | None,
    timezone: tzinfo | None,
    report_warning: Callable[[str], None],
    selects_conversations: bool = False,
) -> Iterable[str]:
    """Serialize the episodes, or the conversations, that match `query_filter`, as chunks.

    Consume them while `db` is open. An invalid selection raises before the first chunk.

    `upload_path` replaces the filter's time range and source. `output_path` is used only to derive
    the audio file name of a CUE sheet, EAF or RTTM.
    """
    recording = resolve_upload(db, upload_path)[0] if upload_path else None
    episodes = _report_date_doubts(
        _select_records(db, query_filter, recording, selects_conversations), report_warning
    )
    if format_name == "csv":
        record_type = Conversation if selects_conversations else Episode
        return episode_formats.iter_csv(episodes, timezone, record_type)
    if format_name == "json":
        return episode_formats.iter_json(episodes, timezone)
    first_episodes = list(islice(episodes, 1))
    if selects_conversations and not first_episodes:
        raise RoomtoneError("No conversation matches. List them with `roomtone conversations`.")
    episodes = chain(first_episodes, episodes)
    if format_name == "ical":
        return episode_formats.iter_icalendar(_skip_undated_episodes(episodes, report_warning))

    span = recording.span if recording else _get_selected_span(db, query_filter)
    if not first_episodes:
        raise RoomtoneError("No episode matches the filters. List them with `roomtone episodes`.")
    audio_path = (
        upload_path
        or find_upload_matching_span(db, span)
        or (output_path or Path("clip")).with_suffix(".wav")
    )
    if format_name == "cue":
        return [episode_formats.format_cue_sheet(list(episodes), span, audio_path.name)]
    labels = episode_formats.convert_to_labels(episodes, span)
    return [format_labels(format_name, labels, span.end - span.start, audio_path)]


def write_export(chunks: Iterable[str], format_name: str, output_path: Path) -> None:
    encoding = episode_formats.CSV_FILE_ENCODING if format_name == "csv" else "utf-8"
    with open_output_file(output_path) as file:
        file.writelines(iterencode(chunks, encoding))


def _select_records(
    db: sqlite3.Connection,
    query_filter: QueryFilter,
    recording: Recording | None,
    selects_conversations: bool,
) -> Iterator[Episode]:
    if recording is None:
        return (iter_conversations if selects_conversations else iter_episodes)(db, query_filter)
    list_records = list_conversations_in_span if selects_conversations else list_episodes_in_span
    return (r for r in list_records(db, recording.span) if query_filter.matches_place(r.place_id))


def _get_selected_span(db: sqlite3.Connection, query_filter: QueryFilter) -> Span:
    """Return the span of the labels. The place filter must not change the origin of offsets."""
    first_episodes: dict[str, Episode] = {}
    last_episodes: dict[str, Episode] = {}
    for episode in iter_episodes(db, replace(query_filter, place_ids=())):
        first_episodes.setdefault(episode.timeline, episode)
        last_episodes[episode.timeline] = episode
    outer_episodes = [*first_episodes.values(), *last_episodes.values()]
    return get_recorded_span(outer_episodes, query_filter.start, query_filter.end)


def _report_date_doubts(
    episodes: Iterable[Episode], report_warning: Callable[[str], None]
) -> Iterator[Episode]:
    """Yield `episodes`, and then report why any of their dates may be wrong."""
    episodes_by_doubt = {}
    for episode in episodes:
        episodes_by_doubt[episode.date_doubt] = episode
        yield episode
    if date_doubts := episode_formats.describe_date_doubts(list(episodes_by_doubt.values())):
        report_warning(date_doubts)


def _skip_undated_episodes(
    episodes: Iterator[Episode], report_warning: Callable[[str], None]
) -> Iterator[Episode]:
    """Return the dated `episodes`, which follow the undated ones."""
    for undated_count, episode in enumerate(episodes):
        if episode.dated:
            if undated_count:
                report_warning(f"Omitted {undated_count} episodes of undated files.")
            return chain([episode], episodes)
    raise RoomtoneError(
        "No episode with a date matches, and a calendar cannot be empty. List episodes with "
        "`roomtone episodes`, or set a file's start time with `roomtone redate`."
    )
