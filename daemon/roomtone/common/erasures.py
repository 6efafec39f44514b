"""What `forget` erased, and the journal that records it outside the database.

The journal outlasts a restore or salvage of the database, and a linked recorder has no database.
"""

import logging
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

lazy import msgspec

from roomtone_device.system.files import sync_path

log = logging.getLogger(__name__)

# Float sums near 2e9 differ in their last digits, so a frame that only touches a span is outside.
_MIN_OVERLAP_SECONDS = 1e-4


class RecordingPosition(Protocol):
    """A stored recording, or the recording of a frame message."""

    @property
    def source(self) -> str: ...
    @property
    def origin(self) -> float | None: ...
    @property
    def boot_id(self) -> str: ...
    @property
    def boot_time(self) -> float: ...


@dataclass(frozen=True, slots=True)
class Erasure:
    """A span that must stay erased. The field names are the keys in the journal."""

    start: float
    """An offset into the recording `recording_key` or, if that is None, Unix time."""
    end: float
    source: str | None = None
    """None for all sources."""
    recording_key: str | None = None
    boot_id: str | None = None
    """The boot whose clock measured the span. The span moves with that boot's recordings."""
    boot_time: float | None = None
    """The Unix time of that boot, by the same clock."""

    def get_offsets(self, key: str, recording: RecordingPosition) -> tuple[float, float] | None:
        """Return the span as offsets into `recording`, or None if it does not apply to it."""
        if self.recording_key is not None:
            return (self.start, self.end) if self.recording_key == key else None
        if (origin := recording.origin) is None or self.source not in (None, recording.source):
            return None
        if self.boot_id == recording.boot_id and self.boot_time is not None:
            origin -= recording.boot_time - self.boot_time
        return self.start - origin, self.end - origin


def list_erased_offsets(
    erasures: Iterable[Erasure], key: str, recording: RecordingPosition
) -> list[tuple[float, float]]:
    return [offsets for erasure in erasures if (offsets := erasure.get_offsets(key, recording))]


def is_erased(start: float, seconds: float, spans: Iterable[tuple[float, float]]) -> bool:
    """Return whether the `seconds` from `start` overlap any of `spans`."""
    return any(
        start < span_end - _MIN_OVERLAP_SECONDS
        and start + seconds > span_start + _MIN_OVERLAP_SECONDS
        for span_start, span_end in spans
    )


def read_journal(path: Path) -> list[Erasure]:
    try:
        lines = path.read_bytes().splitlines()
    except FileNotFoundError:
        return []
    erasures = []
    for line in filter(None, lines):
        try:
            erasures.append(msgspec.json.decode(line, type=Erasure))
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            log.debug("Skipped a line of %s that an interrupted write left: %s.", path, error)
    return erasures


def extend_journal(path: Path, erasures: Iterable[Erasure]) -> None:
    """Durably append those of `erasures` that the journal lacks, one JSON object per line."""
    known = set(read_journal(path))
    lines = [msgspec.json.encode(e) + b"\n" for e in dict.fromkeys(erasures) if e not in known]
    if not lines:
        return
    with path.open("a+b") as file:
        size = file.tell()
        has_partial_line = size > 0 and os.pread(file.fileno(), 1, size - 1) != b"\n"
        file.write(b"\n" * has_partial_line + b"".join(lines))
    sync_path(path)
    sync_path(path.parent)


def get_journal_size(path: Path) -> int:
    """Return the journal's size in bytes, which identifies its version because it only grows."""
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
