"""Reads a file to import, choosing the reader by its suffix."""

import hashlib
import re
from datetime import tzinfo
from pathlib import Path

from roomtone.importing.evidence import MAX_MEGABYTES, MAX_STAYS, Evidence
from roomtone_device.errors import RoomtoneError
lazy from roomtone.importing.calendars import parse_calendar
lazy from roomtone.importing.gpx import parse_gpx
lazy from roomtone.importing.json_tracks import parse_json_track

LABEL_SUFFIXES = ".txt", ".csv", ".tsv", ".textgrid", ".eaf"
EVIDENCE_SUFFIXES = ".gpx", ".geojson", ".json", ".jsonl", ".rec", ".otrw", ".ics"


def is_watched_filename(name: str) -> bool:
    """Return whether `watch` imports `name`. A label file needs `.labels` in its name."""
    suffixes = (*EVIDENCE_SUFFIXES, *(f".labels{suffix}" for suffix in LABEL_SUFFIXES))
    return name.lower().endswith(suffixes) and not re.match(r"[.~]", name)


def read_limited_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        data = file.read(MAX_MEGABYTES * 1_000_000 + 1)
    if len(data) > MAX_MEGABYTES * 1_000_000:
        raise RoomtoneError(
            f"{path} exceeds the limit of {MAX_MEGABYTES} MB. Export a shorter period."
        )
    return data


def hash_content(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def parse_evidence(path: Path, data: bytes, timezone: tzinfo | None, now: float) -> Evidence:
    """Parse `data`, the content of `path`. `timezone` applies to times that have none."""
    suffix = path.suffix.lower()
    if suffix not in EVIDENCE_SUFFIXES:
        raise RoomtoneError(
            f"Cannot import {path}: its suffix is not one of "
            f"{', '.join(EVIDENCE_SUFFIXES + LABEL_SUFFIXES)}. For audio, use `roomtone ingest`."
        )
    try:
        if suffix == ".ics":
            evidence = parse_calendar(data, timezone, now)
        else:
            text = data.decode("utf-8-sig").strip()
            evidence = parse_gpx(text) if suffix == ".gpx" else parse_json_track(text, timezone)
        if len(evidence.stays) > MAX_STAYS:
            raise ValueError(f"it has more than {MAX_STAYS:,} stays")
    except UnicodeDecodeError as error:
        raise RoomtoneError(
            f"{path} is not UTF-8 text: it contains the byte {error.object[error.start]:#04x}. "
            "Save it as UTF-8, or convert it with iconv."
        ) from None
    except ValueError as error:
        raise _make_content_error(path, str(error)) from None
    except (TypeError, LookupError, AttributeError, OverflowError) as error:
        raise _make_content_error(path, f"a value has the wrong form ({error})") from None
    return evidence


def _make_content_error(path: Path, reason: str) -> RoomtoneError:
    return RoomtoneError(
        f"Cannot import {path}: {reason[:300].rstrip('.')}. Correct it, or export it again."
    )
