"""A file that reserves the disk space which `forget` needs when the disk is full."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from roomtone.common.data_directory import DataDirectory

RESERVE_BYTES = 2**20


def allocate_reserve(
    data_directory: DataDirectory, min_free_bytes: int = 2 * RESERVE_BYTES
) -> None:
    """Create the reserve, unless it is complete or fewer than `min_free_bytes` are free."""
    path = data_directory.reserve_path
    with suppress(OSError):  # Recording must not depend on the reserve.
        is_complete = path.exists() and path.stat().st_size >= RESERVE_BYTES
        if not is_complete and shutil.disk_usage(path.parent).free >= min_free_bytes:
            with path.open("ab") as file:
                os.posix_fallocate(file.fileno(), 0, RESERVE_BYTES)


@contextmanager
def release_reserve(data_directory: DataDirectory) -> Iterator[None]:
    """Free the reserve for the duration of the block, if the disk is nearly full."""
    if shutil.disk_usage(data_directory.root).free < RESERVE_BYTES:
        data_directory.reserve_path.unlink(missing_ok=True)
    try:
        yield
    finally:
        allocate_reserve(data_directory, RESERVE_BYTES)
