"""File system events, used only to trigger an early directory scan."""

import logging
import os
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from roomtone_device.ingest.scanner import SIDECAR_SUFFIX, is_audio_filename

log = logging.getLogger(__name__)

# Excludes modification events: a copy produces thousands, and changing files are polled anyway.
_EVENT_TYPES = [
    events.FileCreatedEvent,
    events.FileMovedEvent,
    events.FileClosedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
]


class FileEventMonitor(events.FileSystemEventHandler):
    def __init__(self, is_other_input: Callable[[str], bool] = lambda name: False) -> None:
        """`is_other_input` selects the names, besides those of audio files, that need a scan."""
        self._is_other_input = is_other_input
        self.change_detected = threading.Event()
        self._watches: dict[tuple[Path, int, int], ObservedWatch | None] = {}
        self._observer = Observer()
        self._observer.start()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        name = Path(os.fsdecode(event.dest_path or event.src_path)).name
        is_audio = is_audio_filename(name.removesuffix(SIDECAR_SUFFIX))
        if event.is_directory or is_audio or self._is_other_input(name):
            self.change_detected.set()

    def set_directories(self, directories: Collection[Path]) -> None:
        """Watch exactly `directories`. A directory whose device or inode changed is rewatched."""
        current_keys = set()
        for directory in directories:
            with suppress(OSError):
                stat_result = directory.stat()
                current_keys.add((directory, stat_result.st_dev, stat_result.st_ino))
        for removed_key in self._watches.keys() - current_keys:
            if watch := self._watches.pop(removed_key):
                with suppress(KeyError):
                    self._observer.unschedule(watch)
        for added_key in current_keys - self._watches.keys():
            self._watches[added_key] = self._schedule_watch(added_key[0])

    def close(self) -> None:
        self._observer.stop()
        self._observer.join()

    def _schedule_watch(self, directory: Path) -> ObservedWatch | None:
        try:
            return self._observer.schedule(
                self, str(directory), recursive=True, event_filter=_EVENT_TYPES
            )
        except OSError as error:
            log.warning("Cannot watch %s for events (%s); polling only.", directory, error.strerror)
            return None
