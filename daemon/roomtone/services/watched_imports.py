"""Imports the tracks, calendars and labels that appear in watched directories."""

import logging
import sqlite3
import subprocess
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from roomtone.common.context import AppContext, build_child_command
from roomtone.importing.files import hash_content, is_watched_filename, read_limited_bytes
from roomtone.pipeline.reader import open_reader
from roomtone.storage.connection import has_database
from roomtone.storage.stays import has_imported_file
from roomtone_device.errors import RoomtoneError
from roomtone_device.ingest.scanner import get_stat_signature

log = logging.getLogger(__name__)

_POLL_INTERVAL_SECONDS = 1
_TIMEOUT_SECONDS = 1800
# Labels fail until their audio is in the diary. The delay doubles with each failure.
_FIRST_RETRY_SECONDS = 30

type _Version = tuple[str, str]
"""A path and its stat signature."""


class WatchedImporter:
    def __init__(self, context: AppContext, on_wait: Callable[[], None]) -> None:
        self._context = context
        self._on_wait = on_wait
        self._deadlines: dict[_Version, float | None] = {}  # Monotonic; None once imported.
        self._failure_counts: dict[_Version, int] = {}

    def import_settled_files(self, paths: Iterable[str]) -> list[float]:
        """Import those of `paths` that have stopped changing. Return the others' deadlines."""
        settled_time = time.monotonic() + self._context.config.uploads.settle_seconds
        watched = sorted(path for path in paths if is_watched_filename(Path(path).name))
        versions = [(path, get_stat_signature(path)) for path in watched]
        self._deadlines = {v: self._deadlines.get(v, settled_time) for v in versions}
        for version, deadline in self._deadlines.items():
            if deadline is not None and deadline <= time.monotonic():
                self._deadlines[version] = self._attempt_import(version)
        return [deadline for deadline in self._deadlines.values() if deadline is not None]

    def _attempt_import(self, version: _Version) -> float | None:
        """Return the deadline of the next attempt, or None if none is needed."""
        self._on_wait()
        path = Path(version[0])
        try:
            if not self._is_imported(path):
                log.info("%s", self._run_import(path))
        except (RoomtoneError, OSError, sqlite3.Error) as error:
            count = self._failure_counts[version] = self._failure_counts.get(version, 0) + 1
            log.log(logging.WARNING if count == 1 else logging.DEBUG, "%s", error)
            return time.monotonic() + _FIRST_RETRY_SECONDS * 2.0 ** (count - 1)
        return None

    def _is_imported(self, path: Path) -> bool:
        if not has_database(self._context.data_directory):
            return False
        with open_reader(self._context.data_directory) as db:
            return has_imported_file(db, hash_content(read_limited_bytes(path)))

    def _run_import(self, path: Path) -> str:
        """Run `roomtone import` as a child, to keep the parsers and numpy out of the service."""
        command = build_child_command(self._context, "import", str(path))
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
        ) as process:
            try:
                while time.monotonic() < deadline:
                    self._on_wait()
                    with suppress(subprocess.TimeoutExpired):
                        output: str = process.communicate(timeout=_POLL_INTERVAL_SECONDS)[0].strip()
                        if process.returncode:
                            raise RoomtoneError(output.removeprefix("Error: "))
                        return output
            finally:
                process.kill()
        raise RoomtoneError(f"Importing {path} took over {_TIMEOUT_SECONDS} s. Split it.")
