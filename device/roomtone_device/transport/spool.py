"""The on-disk queue of messages that the server has not yet acknowledged."""

import os
import struct
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from roomtone_device.system.files import write_atomically

_ENTRY_HEADER = struct.Struct(">II")  # The length and CRC-32 that precede each message.
_SUFFIX = ".batch"
DAMAGED_SUFFIX = ".damaged"
# A frame's message has 0.9 to 3.3 kB, and the other kinds are nearly always shorter.
_MIN_FRAME_BYTES, _MAX_SINGLE_FRAME_BYTES = 850, 4000


class Spool:
    """A directory of numbered batch files. One process adds batches; any may remove them."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._last_number: int | None = None

    def add_batch(self, messages: Sequence[bytes]) -> Path:
        if self._last_number is None:
            self.directory.mkdir(parents=True, exist_ok=True)
            # Existing numbers keep the order if the clock went back. The clock prevents reuse of
            # a name that another process may still be deleting.
            self._last_number = max(
                [time.time_ns(), *(int(path.stem) for path in self.list_batches())]
            )
        self._last_number += 1
        path = self.directory / f"{self._last_number:020}{_SUFFIX}"
        write_atomically(path, encode_batch(messages))
        return path

    def list_batches(self) -> list[Path]:
        """List the batch files, oldest first."""
        return sorted(self.directory.glob(f"[0-9]*{_SUFFIX}"))


def encode_batch(messages: Sequence[bytes]) -> bytes:
    return b"".join(
        _ENTRY_HEADER.pack(len(message), zlib.crc32(message)) + message for message in messages
    )


def read_batch(path: Path) -> list[bytes]:
    """Return the intact messages in `path`, if it exists. Copy a corrupt file to `.damaged`."""
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        return []
    messages, is_damaged = parse_batch(content)
    if is_damaged:
        path.with_suffix(DAMAGED_SUFFIX).write_bytes(content)
    return messages


def parse_batch(content: bytes) -> tuple[list[bytes], bool]:
    """Return the intact messages in `content`, and whether any part of it is corrupt."""
    messages, offset, is_damaged = [], 0, False
    while offset + _ENTRY_HEADER.size <= len(content):
        length, checksum = _ENTRY_HEADER.unpack_from(content, offset)
        offset += _ENTRY_HEADER.size + length
        message = content[offset - length : offset]
        if message and zlib.crc32(message) == checksum:
            messages.append(message)
        else:
            is_damaged = True
    return messages, is_damaged or offset != len(content)


def measure_backlog(spool_root: Path) -> tuple[int, float | None]:
    """Return the estimated frame count and the oldest mtime of all spools in `spool_root`."""
    frame_count, oldest_mtime = 0, None
    for path in spool_root.glob(f"*/[0-9]*{_SUFFIX}"):
        with suppress(FileNotFoundError):
            stat_result = path.stat()
            frame_count += _count_frames(path, stat_result.st_size)
            oldest_mtime = min(oldest_mtime or stat_result.st_mtime, stat_result.st_mtime)
    return frame_count, oldest_mtime


def _count_frames(path: Path, size: int) -> int:
    """Return at least 1. Only the lengths are read, and a single frame's file is not opened."""
    if size <= _MAX_SINGLE_FRAME_BYTES:
        return 1
    count = 0
    with path.open("rb", buffering=0) as file:
        while len(header := file.read(_ENTRY_HEADER.size)) == _ENTRY_HEADER.size:
            length, _ = _ENTRY_HEADER.unpack(header)
            count += length >= _MIN_FRAME_BYTES
            file.seek(length, os.SEEK_CUR)
    return max(count, 1)
