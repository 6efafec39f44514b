"""Writing a command's output file atomically, and never over an upload or the data directory."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from roomtone.common.data_directory import DataDirectory
from roomtone.storage.uploads import list_local_paths
from roomtone_device.errors import RoomtoneError
from roomtone_device.system.files import replace_atomically


def validate_output_path(path: Path, db: sqlite3.Connection, data_directory: DataDirectory) -> None:
    real_path = Path(os.path.realpath(path))
    if real_path.is_relative_to(data_directory.root.resolve()):
        raise RoomtoneError(f"{path} is in roomtone's data directory. Choose another path.")
    if not real_path.parent.is_dir():
        raise RoomtoneError(f"There is no directory {path.parent}. Create it, or change the path.")
    if real_path.is_file():
        for upload_path in list_local_paths(db):
            with suppress(OSError):  # The upload has been moved or deleted.
                if real_path.samefile(upload_path):
                    raise RoomtoneError(f"{path} is an ingested upload. Choose another name.")


@contextmanager
def open_output_file(path: Path) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces `path` only if the block succeeds."""
    if path.exists() and not path.is_file():  # A pipe or device is written in place.
        with path.open("wb") as file:
            yield file
        return
    real_path = Path(os.path.realpath(path))
    # This name is unique per process, and short even if `path` has the maximum length.
    temp_path = real_path.with_name(f".roomtone-{os.getpid()}.part")
    try:
        with replace_atomically(real_path, temp_path), temp_path.open("wb") as file:
            yield file
    except PermissionError:
        raise RoomtoneError(f"Permission denied for {path}. Choose another path.") from None
