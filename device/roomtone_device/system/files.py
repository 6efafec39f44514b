"""File operations that are safe against power failures and concurrent processes."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from roomtone_device.errors import RoomtoneError


@contextmanager
def replace_atomically(path: Path, temp_path: Path | None = None) -> Iterator[Path]:
    """Yield a temporary path to write, then sync it and rename it to `path`.

    After an error or a power failure, `path` has its previous content or all of the new content.
    `temp_path` must be on the same file system; the default is a hidden file beside `path`.
    """
    temp_path = temp_path or path.with_name(f".{path.name}.part")
    temp_path.unlink(missing_ok=True)
    try:
        yield temp_path
        sync_path(temp_path)
        temp_path.replace(path)
    finally:
        temp_path.unlink(missing_ok=True)
    sync_path(path.parent)


def write_atomically(path: Path, content: bytes) -> None:
    with replace_atomically(path) as temp_path:
        temp_path.write_bytes(content)


def sync_path(path: Path) -> None:
    """Flush a file's content, or a directory's entries, to the storage device."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def shred_file(path: Path) -> None:
    """Overwrite `path` with zeros and delete it, so that its freed blocks hold no content."""
    try:
        with path.open("r+b") as file:
            file.write(bytes(os.fstat(file.fileno()).st_size))
            file.flush()
            os.fsync(file.fileno())
    except FileNotFoundError:
        return
    path.unlink(missing_ok=True)


@contextmanager
def acquire_lock(path: Path, *, busy_message: str = "") -> Iterator[None]:
    """Lock `path` exclusively. If it is locked, block, or raise `busy_message` if given."""
    with path.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (fcntl.LOCK_NB if busy_message else 0))
        except BlockingIOError:
            raise RoomtoneError(busy_message) from None
        yield
