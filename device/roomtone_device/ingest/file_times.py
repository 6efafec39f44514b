"""Determines whether a file's mtime was preserved from the pocket recorder."""

import ctypes
import os
import struct
from pathlib import Path

from roomtone_device.system.libc import load_libc

# A copy that does not preserve mtime sets it between the file's birth time and now. The tolerance
# covers coarse file system timestamps and a file server's clock offset.
_TOLERANCE_SECONDS = 60
_AT_FDCWD, _STATX_BTIME, _BTIME_OFFSET = -100, 0x800, 80


def get_preserved_mtime(
    path: Path, stat_result: os.stat_result, duration_seconds: float | None
) -> float | None:
    """Return the mtime of `path`, or None if it may be the time at which the file was copied."""
    mtime, ctime, birth_time = stat_result.st_mtime, stat_result.st_ctime, _get_birth_time(path)
    if mtime > ctime + _TOLERANCE_SECONDS:
        return mtime
    if birth_time is None:
        # A rename also updates ctime, so require a whole-second mtime, which was set explicitly.
        was_set = mtime.is_integer() and not ctime.is_integer()
        return mtime if was_set and mtime < ctime - _TOLERANCE_SECONDS else None
    # If writing the file took as long as its duration, it was recorded directly to this path.
    was_recorded_in_place = (
        duration_seconds is not None
        and duration_seconds > _TOLERANCE_SECONDS
        and abs(mtime - birth_time - duration_seconds) < 4 + duration_seconds / 1000
    )
    return mtime if was_recorded_in_place or mtime < birth_time - _TOLERANCE_SECONDS else None


def _get_birth_time(path: Path) -> float | None:
    """Return the creation time from statx(2), or None if the file system does not provide it."""
    buffer = ctypes.create_string_buffer(256)
    statx = getattr(load_libc(), "statx", None)
    if not statx or statx(_AT_FDCWD, bytes(path), 0, _STATX_BTIME, buffer):
        return None
    [field_mask] = struct.unpack_from("I", buffer)
    [birth_time] = struct.unpack_from("q", buffer, _BTIME_OFFSET)
    return birth_time if field_mask & _STATX_BTIME and birth_time else None
