"""Collects what the file system knows about a file's start time, and resolves it."""

import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo

from roomtone_device.ingest.file_cache import FileCacheEntry
from roomtone_device.ingest.file_times import get_preserved_mtime
from roomtone_device.ingest.scanner import SIDECAR_SUFFIX, ScannedFile, escape_non_utf8
from roomtone_device.ingest.sidecar import TimeParser, read_sidecar
from roomtone_device.protocol.messages import MAX_SECONDS
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY
from roomtone_device.timestamps.doubt import split_date_doubt
from roomtone_device.timestamps.start_time import (
    START_FROM_USER,
    FileMetadata,
    StartTime,
    resolve_start_time,
)
from roomtone_device.timestamps.tags import Tags

_MIN_EXPIRY_SECONDS = 3600


@dataclass(frozen=True)
class StartResolver:
    file: ScannedFile
    tags: Tags
    user_start: float | None
    previous_entry: FileCacheEntry | None
    """The file's earlier cache entry, if that has the same audio."""
    timezone: tzinfo | None
    parse_time: TimeParser | None

    def resolve_start(self, duration_seconds: float | None, now: float | None = None) -> StartTime:
        if (start := self.user_start) is not None:
            return StartTime(start, START_FROM_USER, datetime.fromtimestamp(start, UTC).isoformat())
        path, settings, mtime = Path(self.file.path), self.file.directory_settings, None
        with suppress(OSError):
            stat_result = path.stat()
            # The dock copier always preserves mtime, however recent it is.
            mtime = (
                stat_result.st_mtime
                if settings.dock
                else get_preserved_mtime(path, stat_result, duration_seconds)
            )
        timezone = ZoneInfo(settings.zone) if settings.zone else self.timezone
        name, sidecar_path = escape_non_utf8(path.name), self.file.path + SIDECAR_SUFFIX
        sidecar, error = read_sidecar(Path(sidecar_path), timezone, self.parse_time)
        error = error and f"The sidecar {name}{SIDECAR_SUFFIX} was ignored: {error}"
        if mtime is not None and self._has_new_size() and self._get_earlier_start():
            mtime = None  # Editing the tags set it.
        metadata = FileMetadata(name, self.tags, sidecar, mtime, duration_seconds, error)
        result = resolve_start_time(metadata, settings, timezone, now or time.time())
        # Editing the tags may have removed the timestamp.
        earlier = self._get_earlier_start() if result.start is None and not error else None
        return earlier or result

    def get_expiry(self, start_time: StartTime, duration_seconds: float | None) -> float | None:
        """Return when a timestamp that was rejected as being in the future becomes valid."""
        later = self.resolve_start(duration_seconds, now=MAX_SECONDS / 2)
        if later.start is None or later.start == start_time.start:
            return None
        return max(later.start - SECONDS_PER_DAY / 2, time.time() + _MIN_EXPIRY_SECONDS)

    def _get_earlier_start(self) -> StartTime | None:
        """Return the start that this file had with the same audio and the same settings."""
        previous = self.previous_entry
        if (
            not previous
            or previous.upload.start is None
            or previous.signature.split()[-1] != self.file.signature.split()[-1]
        ):
            return None
        upload, (_, doubt) = previous.upload, split_date_doubt(previous.upload.reason)
        return StartTime(
            upload.start, upload.start_from, upload.start_raw, doubt, upload.series, upload.part
        )

    def _has_new_size(self) -> bool:
        previous, size = self.previous_entry, self.file.signature.partition(":")[0]
        return previous is not None and not previous.signature.startswith(f"{size}:")
