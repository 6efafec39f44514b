"""The layout of the data directory, which holds all persistent state."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path

from roomtone_device.capture.paths import CapturePaths
from roomtone_device.errors import RoomtoneError

_MAX_SOCKET_PATH_BYTES = 100  # sockaddr_un.sun_path holds 107.


def create_permission_error(path: Path) -> RoomtoneError:
    return RoomtoneError(
        f"This account has no permission to read {path}. If `roomtone install` has just added it "
        "to the group roomtone, log in again."
    )


@dataclass(frozen=True)
class DataDirectory:
    root: Path

    def create(self) -> None:
        """Create the directory, and set a umask that denies other users access to new files.

        The group keeps access if the directory is setgid, as `roomtone install` makes it.
        """
        try:
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            os.umask(0o007 if self.root.stat().st_mode & stat.S_ISGID else 0o077)
            self.run_directory.mkdir(exist_ok=True)
        except OSError as error:
            raise RoomtoneError(
                f"Cannot use {self.root} as the data directory: {error.strerror}. "
                "Choose another with --data or ROOMTONE_DATA."
            ) from None

    @property
    def database_path(self) -> Path:
        return self.root / "diary.db"

    @property
    def corruption_marker_path(self) -> Path:
        """A marker of detected corruption; it makes `detect` run a full check at startup."""
        return self.root / "diary.suspect"

    @property
    def file_cache_path(self) -> Path:
        """The cache of ingested files, which lets a rescan skip them unopened."""
        return self.root / "uploads.db"

    @property
    def erasure_journal_path(self) -> Path:
        """The spans that `forget` erased, kept apart so that a restore cannot undo them."""
        return self.root / "forgotten.jsonl"

    @property
    def reserve_path(self) -> Path:
        """Disk space that `forget` frees for itself when the disk is full."""
        return self.root / "reserve"

    @property
    def audio_directory(self) -> Path:
        return self.root / "audio"

    @property
    def spool_directory(self) -> Path:
        """The parent of one spool directory for each sending service."""
        return self.root / "spool"

    @property
    def key_directory(self) -> Path:
        return self.root / "keys"

    @property
    def pause_path(self) -> Path:
        return self.root / "paused"

    @property
    def capture_state_path(self) -> Path:
        return self.root / "capture.json"

    @property
    def capture_paths(self) -> CapturePaths:
        return CapturePaths(self.audio_directory, self.capture_state_path, self.pause_path)

    @property
    def run_directory(self) -> Path:
        """The directory of lock files and sockets."""
        return self.root / "run"

    def get_lock_path(self, name: str) -> Path:
        return self.run_directory / f"{name}.lock"

    def get_socket_address(self, name: str) -> str:
        """Return the ZeroMQ IPC address of the socket `name` in `run_directory`."""
        path = self.run_directory / f"{name}.sock"
        if len(os.fsencode(path)) > _MAX_SOCKET_PATH_BYTES:
            # Shorten the path through a directory descriptor, which stays open until exit.
            path = Path(f"/proc/self/fd/{os.open(self.run_directory, os.O_RDONLY)}/{path.name}")
        return f"ipc://{path}"
