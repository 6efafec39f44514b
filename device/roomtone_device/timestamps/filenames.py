"""Parses a recording's start time from its file name."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone
from functools import lru_cache
from typing import Literal

from roomtone_device.timestamps.clock_time import convert_to_24_hour
from roomtone_device.timestamps.normalization import (
    normalize_digits,
    normalize_filename,
    remove_conflict_stamp,
)

MAX_FILENAME_LENGTH = 255

Numbering = Literal["time", "counter", "unknown"]
"""The meaning of NNNN in YYMMDD_NNNN: a time on Sony devices, a counter on some others."""


@dataclass(frozen=True)
class ParsedTimestamp:
    """A timestamp parsed from a file name, a tag or a sidecar."""

    text: str
    interpretations: tuple[datetime, ...] = ()
    """Each valid reading of `text`, naive if it has no timezone. Empty if `text` is invalid."""
    day: date | None = None
    """Set if `text` has a date but no time."""


_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?<![a-z])(?P<month_name>{'|'.join(_MONTH_NAMES)})[a-z]{{0,6}}\.?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_DATE_PATTERNS = (
    _YEAR + r"[-_. 年]{1,2}(?P<month>\d\d?)[-_. 月]{1,2}(?P<day>\d\d?)日?",
    # Some firmware writes a space for a leading zero.
    _YEAR + r"(?P<month>[ 01]\d)(?P<day>[ 0-3]\d)",
    _YEAR + rf"[-_. ]?{_MONTH}[-_ ]?{_DAY}",
    rf"{_DAY}[-_. ]{{0,2}}{_MONTH}[-_, ]{{0,2}}{_YEAR}",
    rf"{_MONTH}[-_ ]?{_DAY}[-_, ]{{1,2}}{_YEAR}",
    r"(?P<field1>\d\d?)(?P<delimiter>[-_. ])(?P<field2>\d\d?)(?P=delimiter)" + _YEAR,
    r"(?P<field1>[0-3]\d)(?P<field2>[0-3]\d)" + _YEAR + r"(?=\D)",
    r"(?P<short_year>\d\d)(?P<month>[01]\d)(?P<day>[0-3]\d)",
    r"(?P<field1>\d\d?)(?P<delimiter>[-.])(?P<field2>\d\d?)"
    r"(?P=delimiter)(?P<field3>\d\d)",
)
# Joining words may be in any script: "at", "um", "à", "в", "a las", "kl.".
_WORD = r"[^\0-@\[-`{-\x7f]{1,12}"  # Letters and non-ASCII. A negated class compiles faster.
_SEPARATOR = (
    rf"(?P<separator>(?:[-_$@., ]{{1,3}}|(?<=日)|(?=[ap]m))(?:{_WORD}[-_., ]{{0,3}}){{0,3}}?|t)"
)
_ZONED_MILLISECONDS = r"[-_,: ]\d{3}(?:\d{3})?(?=[-_ .(]{0,2}(?:z|utc|gmt)(?![a-z])|\+\d)"
_AM_PM = r"(?:[-_ ]?(?P<meridiem>[ap])m(?![a-z]))?"
_TIME_PATTERNS = (
    # The separator must repeat, so that the counter in 14-30_01 is not parsed as seconds.
    _SEPARATOR + r"(?P<hour>\d\d?)(?P<colon>[-_.:h꞉∶ 時时])(?P<minute>\d\d)"  # noqa: RUF001
    r"(?:(?:(?P=colon)|[m分])(?P<second>\d\d)"
    rf"(?P<fraction>\.\d{{1,6}}|{_ZONED_MILLISECONDS})?)?(?!\d)[s分秒]?" + _AM_PM,
    _SEPARATOR + r"?(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)"
    rf"(?P<fraction>\.\d{{1,6}}(?![\da-f])|\d{{3}}|{_ZONED_MILLISECONDS})?(?!\d)" + _AM_PM,
    _SEPARATOR + r"?(?P<hhmm>(?P<hour>\d\d)(?P<minute>\d\d))(?!\d)" + _AM_PM,
)
# Matches only UTC offsets in use, to exclude part numbers such as -01 and longitudes.
_TIMEZONE = (
    r"(?:(?:[_ ]?|[-_ .(\[]{1,2}(?=utc|gmt)|-(?=z$))(?P<utc>z|utc|gmt)(?![a-z])|[_ ](?=\+\d{4}))?"
    r"(?P<offset>(?:[-+](?:0\d|1[0-4])[:_]?(?:00|30|45)|\+\d\d?|(?<=[ct])-\d\d?)(?!\.?\d))?"
)
_FLAGS = re.IGNORECASE | re.ASCII
_LEADING_UTC = r"(?:(?<![a-z])(?P<leading_utc>utc|gmt)[-_ ]?)?"
_UNIX_TIME_PATTERN = (
    r"(?:(?:rec|audio|voice|note|memo|sound)[a-z]*[-_ ]?)?(\d{10})(\d{3})?(?![\da-z])"
)
_COMPACT_TIMESTAMP_PATTERN = (
    r"(?<!\d)[12]\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:[01]\d|2[0-3])[0-5]\d(?!\d)"
)
_TIME_SEPARATOR_WORDS = "", "at", "t", "am", "pm", "utc", "gmt"
_COUNTER_VENDOR_PATTERN = r"tascam|olympus|\bdr-?\d\d"
_MIN_AUDIOMOTH_TIMESTAMP = 0x5800_0000  # October 2016. Lower hexadecimal values are counters.


@lru_cache(maxsize=1)  # Each status of a file resolves its start again, twice.
def parse_filename(stem: str, numbering: Numbering = "unknown") -> ParsedTimestamp | None:
    """Return the first date and time in `stem`, or else a date without a time."""
    stem = normalize_filename(stem[:MAX_FILENAME_LENGTH])
    if re.search(_COUNTER_VENDOR_PATTERN, stem, _FLAGS):
        numbering = "counter"
    matches = [
        (match.start("digits"), parsed)
        for pattern in _iter_timestamp_patterns(stem)
        for match in re.finditer(pattern, stem, _FLAGS)
        if (parsed := _parse_match(match, numbering))
    ]
    for position in sorted({position for position, parsed in matches if parsed.interpretations}):
        candidates = [
            parsed for start, parsed in matches if start == position and parsed.interpretations
        ]
        text = max((parsed.text for parsed in candidates), key=len)
        interpretations = {
            value: None
            for parsed in candidates
            if parsed.text == text
            for value in parsed.interpretations
        }
        return ParsedTimestamp(text, tuple(interpretations))
    return (
        _parse_call_time(stem)
        or _parse_unix_time(stem)
        or next((parsed for _, parsed in matches), None)
        or _parse_date_only(stem)
    )


def parse_filename_with_pattern(stem: str, pattern: str) -> ParsedTimestamp | None:
    """Return the first and longest substring of `stem` that matches the strptime `pattern`."""
    stem = remove_conflict_stamp(stem[:MAX_FILENAME_LENGTH])
    stem = normalize_digits(stem) if pattern.isascii() else stem
    # strptime matches whole strings only, so try each substring that does not split a number.
    split_indices = [
        index
        for index in range(len(stem) + 1)
        if not (0 < index < len(stem) and stem[index - 1 : index + 1].isdigit())
    ]
    for start in split_indices:
        ends = [index for index in split_indices if start < index <= start + 5 * len(pattern)]
        for end in reversed(ends):
            with suppress(ValueError, re.error):
                text = stem[start:end]
                return ParsedTimestamp(text, (datetime.strptime(text, pattern),))  # noqa: DTZ007
    return None


def _iter_timestamp_patterns(stem: str) -> Iterator[str]:
    """Yield the patterns whose date occurs in `stem`. Compiling all would delay each ingest."""
    for day in _DATE_PATTERNS:
        if re.search(day, stem, _FLAGS):
            for time_of_day in _TIME_PATTERNS:
                yield rf"{_LEADING_UTC}(?<!\d)(?P<digits>{day}{time_of_day}){_TIMEZONE}"


def _parse_match(match: re.Match[str], numbering: Numbering) -> ParsedTimestamp | None:
    groups = {name: text for name, text in match.groupdict().items() if text}
    dates, separator = list(_iter_dates(groups)), groups.get("separator", "").lower()
    prefix, suffix = match.string[: match.start()], match.string[match.end() :]
    if not separator and (
        # Ten digits are Unix time; twelve after a serial number are SoundTrap's YYMMDDHHMMSS.
        ("hhmm" in groups and ("short_year" in groups or re.search(r"\d\.$", prefix)))
        or not (match["digits"][:8].isdigit() or "日" in match[0])
    ):
        return None
    if "hhmm" in groups and "field3" in groups:
        return None  # In 10-15-00 2024, the four digits are a year.
    if "hhmm" in groups and separator not in ("", "t") and _is_counter(groups, suffix, numbering):
        return ParsedTimestamp(match[0], day=dates[0]) if len(dates) == 1 else None
    if "hhmm" in groups and separator != "t" and groups.get("offset", "").startswith("-"):
        del groups["offset"]  # 0900-1000 is a time range.
    if "meridiem" not in groups and (mark := re.search(r"(?<![a-z])([ap])m[-_., ]*$", separator)):
        groups["meridiem"] = mark[1]
    if re.search(r"(?<![a-z])(?:utc|gmt)(?![a-z])", separator) or "leading_utc" in groups:
        groups["utc"] = "utc"
    try:
        time_of_day = _parse_time_of_day(groups)
    except ValueError:
        return ParsedTimestamp(match[0])
    return ParsedTimestamp(match[0], tuple(datetime.combine(day, time_of_day) for day in dates))


def _is_counter(groups: dict[str, str], suffix: str, numbering: Numbering) -> bool:
    if groups["separator"].strip("-_$@., ").lower() not in _TIME_SEPARATOR_WORDS:
        return True  # As in "room 1204".
    if numbering != "unknown":
        return numbering == "counter"
    # A low number is ambiguous, and Tascam appends a track suffix directly to its counter.
    is_low_number = 0 < int(groups["hhmm"]) < 100
    return is_low_number or bool("short_year" in groups and re.match(r"S\d|M\d?$", suffix))


def _iter_dates(groups: dict[str, str]) -> Iterator[date]:
    numbers = {name: int(text) for name, text in groups.items() if text.strip().isdigit()}
    if "month_name" in groups:
        numbers["month"] = _MONTH_NAMES.index(groups["month_name"].lower()) + 1
    year = numbers.get("year") or 2000 + numbers.get("short_year", numbers.get("field3", 0))
    if "field1" not in numbers:
        field_orders = [(year, numbers["month"], numbers["day"])]
    else:
        field_orders = [
            (year, numbers["field2"], numbers["field1"]),
            (year, numbers["field1"], numbers["field2"]),
        ]
    if "field3" in numbers:
        field_orders.append((2000 + numbers["field1"], numbers["field2"], numbers["field3"]))
    for fields in dict.fromkeys(field_orders):
        with suppress(ValueError):
            yield date(*fields)


def _parse_time_of_day(groups: dict[str, str]) -> time:
    hour, utc_offset = int(groups["hour"]), UTC if "utc" in groups else None
    if "meridiem" in groups:
        hour = convert_to_24_hour(hour, is_afternoon=groups["meridiem"].lower() == "p")
    if "offset" in groups:
        utc_offset = parse_utc_offset(groups["offset"])
    microseconds = int(groups.get("fraction", "").lstrip(".-_,: ").ljust(6, "0"))
    return time(hour, int(groups["minute"]), int(groups.get("second", 0)), microseconds, utc_offset)


def parse_utc_offset(text: str) -> timezone:
    """Parse a UTC offset such as +10, -3:30 or +0530. Raise ValueError for other `text`."""
    if not (match := re.fullmatch(r"([-+])(\d\d?)[:_]? ?(\d\d)?", text, re.ASCII)):
        raise ValueError(f"invalid UTC offset {text!r}; expected a form such as +05:30")
    offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
    return timezone(-offset if match[1] == "-" else offset)


def _parse_unix_time(stem: str) -> ParsedTimestamp | None:
    match = re.match(_UNIX_TIME_PATTERN, stem, _FLAGS)
    if match and not _is_phone_number(match):
        timestamp = int(match[1]) + int(match[2] or 0) / 1000
        return ParsedTimestamp(match[0], (datetime.fromtimestamp(timestamp, UTC),))
    if (
        re.fullmatch("[0-9A-F]{8}", stem)
        and not 0x1_0000 < int(stem, 16) < _MIN_AUDIOMOTH_TIMESTAMP
    ):
        return ParsedTimestamp(stem, (datetime.fromtimestamp(int(stem, 16), UTC),))
    return None


def _is_phone_number(match: re.Match[str]) -> bool:
    """Return whether the number in `match` is followed by a date, or is in a call's name."""
    suffix = match.string[match.end() :]
    return bool(
        re.search(
            r"(?<![a-z])(?:call|incoming|outgoing|phone)|^[-_ ](?:in|out)(?![a-z])", suffix, _FLAGS
        )
        or re.search(_COMPACT_TIMESTAMP_PATTERN, suffix)
        or _parse_date_only(suffix)
    )


def _parse_call_time(stem: str) -> ParsedTimestamp | None:
    """Parse NUMBER-YYMMDDhhmm, as call recorders write it."""
    if match := re.fullmatch(rf"\+?\d{{7,15}}[-_ ]({_COMPACT_TIMESTAMP_PATTERN})", stem):
        with suppress(ValueError):
            return ParsedTimestamp(match[1], (datetime.strptime(match[1], "%y%m%d%H%M"),))  # noqa: DTZ007
    return None


def _parse_date_only(stem: str) -> ParsedTimestamp | None:
    for pattern in _DATE_PATTERNS:
        for match in re.finditer(rf"(?<![\da-z]){pattern}(?!\d)", stem, _FLAGS):
            if len(dates := list(_iter_dates(match.groupdict("")))) == 1:
                return ParsedTimestamp(match[0], day=dates[0])
    return None
