"""Serializes episodes as CSV, JSON, labels, CUE and iCalendar, escaping place names."""

import re
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, tzinfo
from itertools import batched

from roomtone.analysis.label import Label
from roomtone.analysis.label_writer import format_audacity_track
from roomtone.common.text import CHUNK_ROWS, iter_csv_chunks, iter_json_chunks, sanitize_text
from roomtone.storage.records import (
    Conversation,
    Episode,
    is_guessed_name,
    list_field_names,
    mark_guess,
)
from roomtone.storage.timelines import Span
from roomtone_device.errors import RoomtoneError

# Spreadsheets need the byte order mark to recognize UTF-8.
CSV_FILE_ENCODING = "utf-8-sig"
_MAX_CUE_TRACKS = 99
_CUE_FRAMES_PER_SECOND = 75
_MAX_ICALENDAR_LINE_BYTES = 75


def get_place_name(episode: Episode) -> str:
    return episode.place or "unknown"


def get_displayed_place(episode: Episode) -> str:
    """As `get_place_name`, for people and not for programs: a guess is marked."""
    return mark_guess(episode.place, episode.confidence) or get_place_name(episode)


def _get_title(episode: Episode) -> str:
    prefix = "Conversation at " if isinstance(episode, Conversation) else ""
    return prefix + get_place_name(episode)


def has_named_place(episode: Episode) -> bool:
    return episode.place not in (None, f"place {episode.place_id}")


def describe_date_doubts(episodes: Sequence[Episode]) -> str:
    """Return a sentence with the reasons why dates of `episodes` may be wrong, or "" if none is."""
    reasons = dict.fromkeys(
        sanitize_text(episode.date_doubt).rstrip(".") for episode in episodes if episode.date_doubt
    )
    return f"The date and time may be wrong: {'; '.join(reasons)}." if reasons else ""


def iter_csv(
    episodes: Iterable[Episode], timezone: tzinfo | None, record_type: type[Episode] = Episode
) -> Iterator[str]:
    rows = (episode.to_dict(timezone) for episode in episodes)
    return iter_csv_chunks(rows, list_field_names(record_type))


def iter_json(episodes: Iterable[Episode], timezone: tzinfo | None) -> Iterator[str]:
    return iter_json_chunks(episode.to_dict(timezone) for episode in episodes)


def format_audacity_labels(episodes: Sequence[Episode], span: Span) -> str:
    """Return a label track whose offsets are relative to the start of `span`."""
    return format_audacity_track(convert_to_labels(episodes, span))


def convert_to_labels(episodes: Iterable[Episode], span: Span) -> list[Label]:
    """Return regions whose offsets are relative to the start of `span`."""
    return [Label(*region) for region in _iter_regions(episodes, span)]


def format_cue_sheet(episodes: Sequence[Episode], span: Span, audio_file_name: str) -> str:
    """Return a CUE sheet with a track per episode. `audio_file_name` contains `span`'s audio."""
    if len(episodes) > _MAX_CUE_TRACKS:
        raise RoomtoneError(
            f"A CUE sheet is limited to {_MAX_CUE_TRACKS} tracks, and there are {len(episodes)} "
            "episodes. Choose a shorter span, or Audacity labels."
        )
    file_type = "MP3" if audio_file_name.lower().endswith(".mp3") else "WAVE"
    lines = [f"FILE {_quote_cue_text(audio_file_name)} {file_type}"]
    if date_doubts := describe_date_doubts(episodes):
        lines.insert(0, f"REM COMMENT {_quote_cue_text(date_doubts)}")
    for track_number, (start, _, name) in enumerate(_iter_regions(episodes, span), 1):
        seconds, cue_frames = divmod(round(start * _CUE_FRAMES_PER_SECOND), _CUE_FRAMES_PER_SECOND)
        lines += [
            f"  TRACK {track_number:02} AUDIO",
            f"    TITLE {_quote_cue_text(name)}",
            f"    INDEX 01 {seconds // 60:02}:{seconds % 60:02}:{cue_frames:02}",
        ]
    return "".join(f"{line}\r\n" for line in lines)


def _iter_regions(episodes: Iterable[Episode], span: Span) -> Iterator[tuple[float, float, str]]:
    """Yield (start offset, end offset, place name) for each episode, clipped to `span`."""
    for episode in episodes:
        start, end = max(episode.start, span.start), min(episode.end, span.end)
        yield start - span.start, end - span.start, sanitize_text(_get_title(episode))


def _quote_cue_text(text: str) -> str:
    # CUE defines no escape sequence, and parsers differ in how they treat a backslash.
    return '"' + sanitize_text(text).replace('"', "'").replace("\\", "/") + '"'


def iter_icalendar(episodes: Iterable[Episode]) -> Iterator[str]:
    """Yield an RFC 5545 calendar. UIDs are stable, so a repeated import creates no duplicates."""
    yield _join_content_lines("BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//roomtone//diary//EN")
    export_time = _format_utc_time(time.time())
    for batch in batched(episodes, CHUNK_ROWS, strict=False):
        yield "".join(_format_event(episode, export_time) for episode in batch)
    yield _join_content_lines("END:VCALENDAR")


def _format_event(episode: Episode, export_time: str) -> str:
    place_name = _escape_icalendar_text(get_place_name(episode))
    title = _escape_icalendar_text(_get_title(episode))
    id_prefix = "c" if isinstance(episode, Conversation) else ""
    uid = uuid.uuid5(uuid.NAMESPACE_URL, f"roomtone:{episode.source}:{id_prefix}{episode.id}")
    description = f"Recorded by {episode.source}"
    if is_guessed_name(episode.place, episode.confidence):
        description += f". The place is a guess, {episode.confidence:.0%} sure"
    if episode.date_doubt:
        description += f". {describe_date_doubts([episode])}"
    return _join_content_lines(
        "BEGIN:VEVENT",
        f"UID:{uid}",
        f"DTSTAMP:{export_time}",
        f"SEQUENCE:{episode.revision}",
        f"DTSTART:{_format_utc_time(episode.start)}",
        f"DTEND:{_format_utc_time(max(episode.end, episode.start + 1))}",
        f"SUMMARY:{title}{' (time uncertain)' if episode.date_doubt else ''}",
        f"STATUS:{'TENTATIVE' if episode.date_doubt else 'CONFIRMED'}",
        f"LOCATION:{place_name}",
        f"DESCRIPTION:{_escape_icalendar_text(description)}",
        "TRANSP:TRANSPARENT",
        "END:VEVENT",
    )


def _join_content_lines(*lines: str) -> str:
    return "".join(map(_fold_content_line, lines))


def _format_utc_time(timestamp: float) -> str:
    return f"{datetime.fromtimestamp(round(timestamp), UTC):%Y%m%dT%H%M%SZ}"


def _escape_icalendar_text(text: str) -> str:
    return re.sub(r"[\\;,]", r"\\\g<0>", sanitize_text(text))


def _fold_content_line(line: str) -> str:
    """Fold `line` as in RFC 5545, section 3.1, without splitting a UTF-8 sequence."""
    if len(line.encode()) <= _MAX_ICALENDAR_LINE_BYTES:
        return f"{line}\r\n"
    split_index = _MAX_ICALENDAR_LINE_BYTES
    while len(line[:split_index].encode()) > _MAX_ICALENDAR_LINE_BYTES:
        split_index -= 1
    return f"{line[:split_index]}\r\n" + _fold_content_line(f" {line[split_index:]}")
