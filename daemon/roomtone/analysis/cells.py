"""Parsing of numbers and times in spreadsheet formats. An invalid cell raises ValueError."""

import re
from collections.abc import Iterable
from datetime import datetime, tzinfo

from roomtone.common.time_parsing import TimeParseError, parse_time
from roomtone_device.timestamps.clock_time import parse_clock_reading

_CHARACTER_REPLACEMENTS = str.maketrans({"\u2212": "-", "\xa0": None, "\u202f": None})
_THOUSANDS_SEPARATORS = {".": ",", ",": "."}
# A pattern per decimal mark. The other mark is accepted as the thousands separator.
_NUMBER_PATTERNS = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)(?:[1-9]\d{{0,2}}(?:[{separator}]\d{{3}})+|\d*)"
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, separator in _THOUSANDS_SEPARATORS.items()
}
_CLOCK_OFFSET_PATTERN = re.compile(r"(?:(\d{1,4}):)?(\d{1,4}):(\d\d)([.,]\d+)?")
_DATETIME_PATTERN = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)[ Tt]+(\d\d?)(:.*)")
_OTHER_UNITS = r"ms|msecs?|milliseconds?|mins?|minutes?|h|hours?|samples?|frames?"
_UNIT_PATTERN = re.compile(rf"[(\[].*| (?:s|secs?|seconds?|{_OTHER_UNITS})$")
_MAX_SECONDS = 1e10  # The year 2286. A larger value is probably in milliseconds.


class CellParser:
    """Parses the cells of one file, with the decimal mark that most cells of `sample` use."""

    def __init__(
        self, sample: Iterable[str], timezone: tzinfo | None, delimiter: str = ","
    ) -> None:
        self._timezone = timezone
        # Locales that delimit with semicolons also use the point as the thousands separator.
        self._ambiguous_marks = ".," if delimiter == ";" else ","
        self.decimal_mark = ""  # Empty unless `sample` has an unambiguous value, such as 0,5.
        votes = {".": 0, ",": 0}
        for cell in sample:
            text = _normalize_number(cell)
            marks = [mark for mark, pattern in _NUMBER_PATTERNS.items() if pattern.fullmatch(text)]
            if len(marks) == 1:
                votes[marks[0]] += 1
        if any(votes.values()):
            self.decimal_mark = max(votes, key=votes.__getitem__)

    def parse_number(self, cell: str) -> float | None:
        """Return the value of `cell`, or None if it is not a number."""
        text, mark = _normalize_number(cell), self.decimal_mark or "."
        if not _NUMBER_PATTERNS[mark].fullmatch(text):
            return None
        is_ambiguous = not self.decimal_mark and any(
            candidate in text for candidate in self._ambiguous_marks
        )
        if is_ambiguous and _NUMBER_PATTERNS[","].fullmatch(text):
            raise ValueError(
                f"the {'comma' if ',' in text else 'point'} in {cell!r} may mark decimals or "
                "thousands. Remove the thousands separator, or append a 0 to the decimals."
            )
        return float(text.replace(_THOUSANDS_SEPARATORS[mark], "").replace(mark, "."))

    def parse_seconds(self, cell: str) -> float:
        """Parse seconds, H:MM:SS, M:SS.f, or an ISO 8601 date and time (as Unix seconds)."""
        if (number := self.parse_number(cell)) is not None:
            if not 0 <= number < _MAX_SECONDS:
                raise ValueError(f"the time {cell[:40]} is out of range. Give it in seconds.")
            return number
        if (offset := _parse_clock_offset(cell)) is not None:
            return offset
        if match := _DATETIME_PATTERN.fullmatch(cell):
            year, month, day, hour, rest = match.groups()
            cell = f"{year}-{month:0>2}-{day:0>2}T{hour:0>2}{rest.upper()}"
        try:
            return parse_time(datetime.fromisoformat(cell).isoformat(), 0, self._timezone)
        except TimeParseError as error:
            raise ValueError(error) from None
        except ValueError:
            raise ValueError(
                f"cannot read {cell[:40]!r} as a time. "
                "Write seconds, H:MM:SS, or ISO 8601 such as 2026-03-02T09:00:00."
            ) from None


def _normalize_number(cell: str) -> str:
    """Remove non-breaking spaces, and rewrite a spreadsheet's `(1.5)` or `1.5-` as `-1.5`."""
    text = cell.translate(_CHARACTER_REPLACEMENTS)
    if text.endswith("-"):
        return "-" + text[:-1]
    return "-" + text[1:-1] if text.startswith("(") and text.endswith(")") else text


def _parse_clock_offset(cell: str) -> float | None:
    """Return the seconds of H:MM:SS[.f] or M:SS.f, or None if `cell` has another form."""
    if not (match := _CLOCK_OFFSET_PATTERN.fullmatch(cell)):
        return None
    hours, minutes, seconds, fraction = match.groups("")
    # The minutes of an offset may exceed 59, as in 75:30.5.
    extra_hours, minute = divmod(int(minutes), 60)
    reading = parse_clock_reading(f"{int(hours or 0) + extra_hours}:{minute:02}:{seconds}")
    if reading is None:
        return None
    if not hours and not fraction:
        raise ValueError(f"{cell} may be hours or minutes. Write it as H:MM:SS.")
    return reading.total_seconds + float(fraction.replace(",", ".") or 0)


def normalize_heading(cell: str) -> str:
    """Return the heading `cell` in lower case without its unit: `Start (s)` gives `start`."""
    return _UNIT_PATTERN.sub("", " ".join(cell.lower().replace("_", " ").split())).strip()


def validate_time_unit(cell: str) -> None:
    """Raise ValueError if the heading `cell` names a unit other than seconds."""
    if re.search(rf"[ _(\[](?:{_OTHER_UNITS})[)\]]?$", cell.lower()):
        raise ValueError(f"the column {cell[:40]!r} is not in seconds. Convert it.")
