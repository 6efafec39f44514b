"""The watch service: ingests each file in the watched directories once it stops changing."""

import logging
import math
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from copy import replace
from pathlib import Path

from roomtone.common.context import AppContext
from roomtone.common.times import format_duration
from roomtone.importing.files import is_watched_filename
from roomtone.operations.docked_copies import delete_expired_copies
from roomtone.operations.ingest import create_ingester
from roomtone.services.lifecycle import ServiceHandle, run_service
from roomtone.services.watched_imports import WatchedImporter
from roomtone.transport.client import open_sender
from roomtone_device.ingest.decoder_pool import DecoderPool
from roomtone_device.ingest.file_cache import FileCache
from roomtone_device.ingest.fs_events import FileEventMonitor
from roomtone_device.ingest.ingester import Ingester
from roomtone_device.ingest.scanner import DirectoryScanner, ScannedFile, is_possible_recording

log = logging.getLogger(__name__)

_NICE_INCREMENT = 10  # Hashing and decoding run at a lower priority than capture.
_MAX_WATCHDOG_INTERVAL_SECONDS = 20
_MIN_SCAN_INTERVAL_SECONDS = 0.3  # Debounces file system events.
_MISSING_DIRECTORY_POLL_SECONDS = 5  # A missing directory produces no events.


class _StopRequestedError(Exception):
    """Aborts the current scan or file at shutdown. The file is ingested again at the next start."""


def run_watch_service(context: AppContext, directories: Sequence[Path]) -> None:
    """Watch `directories` and the configured ones until SIGTERM or SIGINT."""
    config, data_directory = context.config, context.data_directory
    os.nice(_NICE_INCREMENT)  # Only threads and processes started after this call inherit it.
    roots = [*directories, *(Path(settings.path) for settings in config.folders)]
    with (
        run_service(data_directory, "watch") as service,
        open_sender(context, "watch") as sender,
        closing(FileCache(data_directory.file_cache_path)) as file_cache,
        closing(FileEventMonitor(is_watched_filename)) as fs_events,
        suppress(_StopRequestedError),
    ):

        def report_progress() -> None:
            if service.stop_event.is_set():
                raise _StopRequestedError
            service.reset_watchdog()

        with closing(DecoderPool(on_wait=report_progress)) as decoders:
            ingester = create_ingester(context, file_cache, decoders, sender.send)
            ingester = replace(ingester, on_wait=report_progress)
            _DirectoryWatcher(
                context, roots, ingester, fs_events, sender.wait_until_delivered
            ).run_loop(service)


class _DirectoryWatcher:
    def __init__(
        self,
        context: AppContext,
        roots: list[Path],
        ingester: Ingester,
        fs_events: FileEventMonitor,
        wait_until_delivered: Callable[[float], bool],
    ) -> None:
        self._config = context.config
        data_directory = context.data_directory
        self._excluded_directories = (data_directory.root, data_directory.audio_directory)
        self._roots = roots
        self._wait_until_delivered = wait_until_delivered
        self._ingester = ingester
        self._importer = WatchedImporter(context, ingester.on_wait)
        self._fs_events = fs_events
        self._missing_roots: set[Path] = set()
        self._skipped_paths: set[str] = set()
        # Files not yet ingested, with the monotonic time at which their signature was first seen.
        self._pending_since: dict[ScannedFile, float] = {}

    def run_loop(self, service: ServiceHandle) -> None:
        """Scan after each file system event and at each deadline, until `service` is stopped."""

        def interrupt_wait_on_stop() -> None:
            service.stop_event.wait()
            self._fs_events.change_detected.set()

        threading.Thread(target=interrupt_wait_on_stop, daemon=True).start()
        service.notify_ready()
        log.info("Watching %s.", ", ".join(map(str, self._roots)))
        while True:
            self._fs_events.change_detected.clear()
            self._ingester.on_wait()
            scan_start = time.monotonic()
            try:
                deadline = self._ingest_settled_files()
                if self._wait_until_delivered(0):  # An acknowledged frame is committed.
                    delete_expired_copies(self._config, self._ingester.file_cache)
            except (OSError, sqlite3.OperationalError) as error:
                log.warning("Cannot ingest uploads: %s. Free space in the data directory.", error)
                deadline = scan_start + self._config.uploads.scan_seconds
            if not self._pending_since:
                self._ingester.decoders.close()
            service.stop_event.wait(_MIN_SCAN_INTERVAL_SECONDS)
            while (timeout := deadline - time.monotonic()) > 0:
                self._ingester.on_wait()
                if self._fs_events.change_detected.wait(
                    min(timeout, _MAX_WATCHDOG_INTERVAL_SECONDS)
                ):
                    break

    def _ingest_settled_files(self) -> float:
        """Ingest the files unchanged for `settle_seconds`, and return the next scan's deadline."""
        settle_seconds, scan_start = self._config.uploads.settle_seconds, time.monotonic()
        scanner = DirectoryScanner(self._config.folders, self._excluded_directories)
        pending_files = [
            file
            for file in scanner.scan_directories(*self._refresh_roots())
            if not self._is_cached(file)
        ]
        for path in filter(is_possible_recording, scanner.skipped_paths - self._skipped_paths):
            if not is_watched_filename(Path(path).name):
                log.warning("Skipped %r: its suffix is unknown. If it is audio, rename it.", path)
        self._skipped_paths = scanner.skipped_paths
        self._pending_since = {
            file: self._pending_since.get(file, time.monotonic()) for file in pending_files
        }
        log.debug("The scan found %d new or changed files.", len(pending_files))
        settled_files = [
            file
            for file, since in self._pending_since.items()
            if time.monotonic() - since >= settle_seconds
        ]
        self._ingester.decoders.prefetch_files(Path(file.path) for file in settled_files)
        for file in settled_files:
            # The file may have changed while earlier ones were ingested, which can take hours.
            if scanner.scan_file(Path(file.path), file.root) == file:
                self._ingest_file(file)
                del self._pending_since[file]
        scan_interval = min(
            self._config.uploads.scan_seconds,
            _MISSING_DIRECTORY_POLL_SECONDS if self._missing_roots else math.inf,
        )
        settle_deadlines = [since + settle_seconds for since in self._pending_since.values()]
        import_deadlines = self._importer.import_settled_files(scanner.skipped_paths)
        return min([scan_start + scan_interval, *settle_deadlines, *import_deadlines])

    def _ingest_file(self, file: ScannedFile) -> None:
        log.debug("Ingesting %s.", file.path)
        upload = self._ingester.ingest_file(file)
        level = logging.WARNING if upload.state == "failed" else logging.INFO
        summary = f"{upload.state}, {format_duration(upload.seconds)}. {upload.reason}".strip()
        log.log(level, "%s: %s", upload.path, summary)

    def _is_cached(self, file: ScannedFile) -> bool:
        self._ingester.on_wait()
        return self._ingester.file_cache.is_unchanged(file.path, file.signature)

    def _refresh_roots(self) -> list[Path]:
        """Subscribe to events of the roots that exist, and return their resolved paths."""
        existing_roots = [root for root in self._roots if root.is_dir()]
        missing_roots = set(self._roots) - set(existing_roots)
        for root in sorted(missing_roots - self._missing_roots):
            log.warning("%s is not a directory. It will be watched once created or mounted.", root)
        self._missing_roots = missing_roots
        resolved_roots = [root.resolve() for root in existing_roots]
        self._fs_events.set_directories(resolved_roots)
        return resolved_roots
