"""Resolves a recording's start time from its sidecar, tags, file name and file times."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from typing import NamedTuple

from roomtone_device.settings import DirectorySettings
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY, get_fold_timestamps
from roomtone_device.timestamps.doubt import format_date_doubt
from roomtone_device.timestamps.filenames import (
    ParsedTimestamp,
    parse_filename,
    parse_filename_with_pattern,
)
from roomtone_device.timestamps.normalization import normalize_filename
from roomtone_device.timestamps.part_numbers import split_part_number
from roomtone_device.timestamps.tags import Tags, parse_tag_timestamp

START_FROM_USER = "user"
# A file name may omit the seconds, and may be generated shortly before the tag.
_NAME_TOLERANCE_SECONDS = 120
# A file time selects one interpretation of an ambiguous timestamp if it is this close.
_DISAMBIGUATION_TOLERANCE_SECONDS = 900
_MAX_CLOCK_DRIFT = 1e-3
# A file that was modified later than this was copied or edited, and not paused.
_MAX_PAUSE_SECONDS = 7 * SECONDS_PER_DAY
_LAST_CLOCK_RESET_YEAR = 2015
_REDATE_HINT = "Set its start with `roomtone redate`."


@dataclass(frozen=True)
class StartTime:
    """The values for the `UploadStatusMessage` fields of the same names."""

    start: float | None = None
    start_from: str = ""
    start_raw: str = ""
    reason: str = ""
    series: str = ""
    part: int = 0


class FileMetadata(NamedTuple):
    name: str
    tags: Tags
    sidecar: str = ""
    mtime: float | None = None
    """Set only if it was preserved from the pocket recorder."""
    seconds: float | None = None
    """The duration. If None, timestamps that mark the end of the recording are ignored."""
    sidecar_error: str = ""
    """Why the sidecar could not be decoded."""


class _TimestampCandidate(NamedTuple):
    priority: int
    """The lowest value is tried first."""
    kind: str
    parsed: ParsedTimestamp


class _RejectedTimestampError(Exception):
    """The message is a clause that follows the quoted timestamp in `StartTime.reason`."""


def resolve_start_time(
    metadata: FileMetadata, settings: DirectorySettings, timezone: tzinfo | None, now: float
) -> StartTime:
    """Resolve the start time. `timezone` is that of the device's clock; None is the system's."""
    stem = metadata.name.rpartition(".")[0] or metadata.name
    parsed_name = parse_filename_with_pattern(stem, settings.pattern) if settings.pattern else None
    parsed_name = parsed_name or parse_filename(stem, metadata.tags.numbering)
    estimates = list(_estimate_from_file_times(metadata, settings, now))
    result = _select_candidate(metadata, parsed_name, estimates, timezone, now)
    result = result or _select_estimate(parsed_name, estimates, timezone)
    if result.start is None:
        return replace(result, reason=f"{result.reason} {_REDATE_HINT}")
    if result.start_from == START_FROM_USER:
        return result
    base_name, part = split_part_number(
        normalize_filename(stem), parsed_name, metadata.tags, result.start_from.endswith(" tag")
    )
    doubt = _describe_pause(result, metadata, settings, timezone)
    return replace(
        result,
        start=result.start - settings.clock_error,
        series=f"{base_name}{metadata.name[len(stem) :].lower()} {result.start:.0f}",
        part=part,
        reason=f"{result.reason} {doubt}".strip(),
    )


def _describe_pause(
    start_time: StartTime,
    metadata: FileMetadata,
    settings: DirectorySettings,
    timezone: tzinfo | None,
) -> str:
    """Return a doubt if the file was written for longer than it lasts, or else ""."""
    start, mtime, seconds = start_time.start, metadata.mtime, metadata.seconds
    is_stated_start = start_time.start_from not in ("mtime", "creation_time")
    if not (start and mtime and seconds and is_stated_start and settings.mtime == "end"):
        return ""
    missing_seconds = mtime - start - seconds
    tolerance = _NAME_TOLERANCE_SECONDS + seconds * _MAX_CLOCK_DRIFT
    # FAT stores local time, so a device that is mounted as UTC shifts each mtime by the offset.
    utc_offset = datetime.fromtimestamp(start, UTC).astimezone(timezone).utcoffset() or timedelta()
    is_mount_offset = abs(missing_seconds - abs(utc_offset.total_seconds())) < tolerance
    if is_mount_offset or not tolerance < missing_seconds < _MAX_PAUSE_SECONDS:
        return ""
    return format_date_doubt(
        f"the file was last written {missing_seconds / 60:.0f} min after its audio would end, so "
        "the device may have paused, and later times may be early by up to that much."
    )


def _select_candidate(
    metadata: FileMetadata,
    parsed_name: ParsedTimestamp | None,
    estimates: list[StartTime],
    timezone: tzinfo | None,
    now: float,
) -> StartTime | None:
    """Return the best valid candidate, an undated result if all are invalid, or None if none."""
    warnings = [metadata.sidecar_error] if metadata.sidecar_error else []
    candidates = _iter_candidates(metadata, parsed_name)
    for _, kind, parsed in sorted(candidates, key=lambda candidate: candidate.priority):
        try:
            start = _resolve_timestamp(parsed, timezone, now, estimates)
        except _RejectedTimestampError as error:
            warnings.append(f'The {kind} has the timestamp "{parsed.text}", {error}.')
            continue
        if kind == "sidecar":
            return StartTime(start, START_FROM_USER, parsed.text)
        explicit_timezone = parsed.interpretations[0].tzinfo
        if parsed_name and kind != "name" and _is_later_piece(parsed_name, start):
            name_start = parsed_name.interpretations[0].timestamp()
            return StartTime(name_start, "name", parsed_name.text, " ".join(warnings))
        if (
            parsed_name
            and not warnings
            and _has_conflict(parsed_name, start, explicit_timezone, timezone)
        ):
            warnings.append(f'The {kind} overrides "{parsed_name.text}" in the file name.')
        timezone_suffix = "" if explicit_timezone else f" in {timezone or 'the system zone'}"
        return StartTime(start, kind, parsed.text + timezone_suffix, " ".join(warnings))
    return StartTime(reason=" ".join(warnings)) if warnings else None


def _iter_candidates(
    metadata: FileMetadata, parsed_name: ParsedTimestamp | None
) -> Iterator[_TimestampCandidate]:
    """Yield the candidates. Priority goes to those with a timezone, then to tags over names."""
    if metadata.sidecar:
        parsed_sidecar = parse_tag_timestamp(metadata.sidecar)
        yield _TimestampCandidate(
            0, "sidecar", parsed_sidecar or ParsedTimestamp(metadata.sidecar[:40])
        )
    for kind, text in metadata.tags.start_times.items():
        if parsed := parse_tag_timestamp(text):
            # Any program may have written a generic date tag when it saved the file.
            priority = 5 if kind == "date" else 3 if _is_naive(parsed) else 1
            yield _TimestampCandidate(priority, f"{kind} tag", parsed)
    if parsed_name and not parsed_name.day:
        # Unix time in a name counts as naive, because some devices compute it from local time.
        priority = 4 if _is_naive(parsed_name) or _is_unix_time(parsed_name) else 2
        yield _TimestampCandidate(priority, "name", parsed_name)


def _is_later_piece(parsed_name: ParsedTimestamp, tag_start: float) -> bool:
    """Return whether a name with a timezone shows that the tag was inherited from a longer file."""
    if _is_naive(parsed_name) or _is_unix_time(parsed_name) or len(parsed_name.interpretations) > 1:
        return False
    return 2 < parsed_name.interpretations[0].timestamp() - tag_start < SECONDS_PER_DAY / 2


def _is_unix_time(parsed: ParsedTimestamp) -> bool:
    return parsed.text.isalnum() and not re.search("T|Z$", parsed.text)


def _is_naive(parsed: ParsedTimestamp) -> bool:
    return not (parsed.interpretations and parsed.interpretations[0].tzinfo)


def _resolve_timestamp(
    parsed: ParsedTimestamp, timezone: tzinfo | None, now: float, estimates: list[StartTime]
) -> float:
    """Return the one Unix time that `parsed` denotes, using `estimates` to resolve ambiguity."""
    if not parsed.interpretations:
        raise _RejectedTimestampError("which is not a valid date and time")
    errors = {value: _check_plausibility(value, now) for value in parsed.interpretations}
    plausible = [value for value, error in errors.items() if not error]
    if not plausible:
        raise _RejectedTimestampError(errors[parsed.interpretations[0]])
    folds = [timestamp for value in plausible for timestamp in get_fold_timestamps(value, timezone)]
    timestamps = set(folds)
    if len(timestamps) > 1:
        timestamps = {
            timestamp
            for timestamp in timestamps
            for estimate in estimates
            if estimate.start
            and abs(timestamp - estimate.start) < _DISAMBIGUATION_TOLERANCE_SECONDS
        }
    if len(timestamps) == 1:
        return timestamps.pop()
    if len(plausible) > 1:
        dates = " or ".join(f"{value.day} {value:%B %Y}" for value in plausible)
        raise _RejectedTimestampError(f"which is ambiguous: {dates}. Set the directory's `pattern`")
    if folds[0] < folds[1]:
        raise _RejectedTimestampError("which is ambiguous: a daylight saving change repeated it")
    raise _RejectedTimestampError(
        "which a daylight saving change skipped. Check the directory's `zone`"
    )


def _check_plausibility(value: datetime, now: float) -> str:
    """Return the reason to reject `value`, or "" if it is plausible."""
    # An unset clock starts on 1 January of 1970, 1980, 2000 or the device's design year.
    is_reset_date = (value.month, value.day) == (1, 1) and value.year <= _LAST_CLOCK_RESET_YEAR
    if is_reset_date or (value.year, value.month) <= (2000, 1):
        return "which indicates a clock that was never set"
    if get_fold_timestamps(value, UTC)[0] > now + SECONDS_PER_DAY:  # Allows for any UTC offset.
        return "which is in the future"
    return ""


def _has_conflict(parsed_name: ParsedTimestamp, start: float, *timezones: tzinfo | None) -> bool:
    """Return whether `parsed_name` differs from `start` in all of `timezones`."""
    differences = [
        abs(timestamp - start)
        for value in parsed_name.interpretations
        if abs(value.year - 2000) < 200
        for timezone in timezones
        for timestamp in get_fold_timestamps(value, timezone)
    ]
    return min(differences, default=0) > _NAME_TOLERANCE_SECONDS


def _estimate_from_file_times(
    metadata: FileMetadata, settings: DirectorySettings, now: float
) -> Iterator[StartTime]:
    """Yield start times derived from the MP4 creation time and from the mtime."""
    tags, file_times = metadata.tags, []
    if (created := parse_tag_timestamp(tags.creation_time)) and created.interpretations:
        warning = (
            "" if tags.is_android else "The start is the save time, which may be minutes late."
        )
        timestamp = get_fold_timestamps(created.interpretations[0], UTC)[0]
        file_times.append((timestamp, tags.is_android, "creation_time", warning))
    if metadata.mtime is not None and settings.mtime != "ignore":
        file_times.append((metadata.mtime, settings.mtime == "end", "mtime", ""))
    for timestamp, is_end, kind, warning in file_times:
        if not 0 < timestamp < now + SECONDS_PER_DAY or (is_end and metadata.seconds is None):
            continue
        utc_time = datetime.fromtimestamp(timestamp, UTC)
        start = timestamp - (metadata.seconds or 0) * is_end
        if not _check_plausibility(utc_time, now):
            text = f"{utc_time.isoformat(timespec='seconds')} as the {'end' if is_end else 'start'}"
            yield StartTime(start, kind, text, warning)


def _select_estimate(
    parsed_name: ParsedTimestamp | None, estimates: list[StartTime], timezone: tzinfo | None
) -> StartTime:
    """Return the first of `estimates` that matches the date in the file name, if it has one."""
    day = parsed_name and parsed_name.day
    for estimate in estimates:
        if not day or datetime.fromtimestamp(estimate.start or 0, timezone).date() == day:
            return estimate
    if parsed_name:
        return StartTime(reason=f'The name has "{parsed_name.text}", a date with no reliable time.')
    return StartTime(reason="No start time was found in the name, the tags or a preserved mtime.")
