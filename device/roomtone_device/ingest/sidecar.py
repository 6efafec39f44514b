"""Reads a `.start` sidecar, in which the user gives a file's start time."""

from collections.abc import Callable
from datetime import UTC, datetime, tzinfo
from pathlib import Path

from roomtone_device.errors import RoomtoneError
from roomtone_device.timestamps.normalization import normalize_digits
from roomtone_device.timestamps.tags import parse_tag_timestamp

_MAX_CHARACTERS = 200

type TimeParser = Callable[[str, float, tzinfo | None], float]
"""Takes text, the Unix time that it is relative to, and a timezone. Raises RoomtoneError."""


def read_sidecar(
    path: Path, timezone: tzinfo | None, parse_time: TimeParser | None
) -> tuple[str, str]:
    """Return text for `parse_tag_timestamp`, and why there is none. Either or both are empty.

    A time such as "yesterday 9am" is relative to when the sidecar was written.
    """
    try:
        if not path.is_file():
            return "", ""
        with path.open(encoding="utf-8-sig") as file:
            text = normalize_digits(file.read(_MAX_CHARACTERS)).strip().strip("\"'")
        if not text or not parse_time or parse_tag_timestamp(text):
            return text, ""
        timestamp = parse_time(text, path.stat().st_mtime, timezone)
        return datetime.fromtimestamp(timestamp, UTC).astimezone(timezone).isoformat(), ""
    except UnicodeDecodeError as error:
        return "", f"byte {error.object[error.start]:#04x} is not valid UTF-8. Save it as UTF-8."
    except OSError as error:
        return "", f"{error.strerror}. Check its permissions."
    except RoomtoneError as error:
        return "", str(error)
