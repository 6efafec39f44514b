"""Reads parts of a file without moving its position, which a decoder may be using."""

import io
import os
from collections.abc import Mapping
from typing import BinaryIO

_SCAN_BYTES = 1 << 20


def read_at(file: BinaryIO, offset: int, size: int) -> bytes:
    return os.pread(file.fileno(), size, offset)


def get_file_size(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size


def find_end_of_nonzero_bytes(file: BinaryIO, start: int) -> int:
    """Return the offset after the file's last nonzero byte, or `start` if that is larger."""
    for end in range(get_file_size(file), start, -_SCAN_BYTES):
        offset = max(start, end - _SCAN_BYTES)
        block = read_at(file, offset, end - offset)
        if block != bytes(len(block)):
            return offset + len(block.rstrip(b"\0"))
    return start


class FileSlice(io.RawIOBase):
    """A read-only view of the bytes of `file` in `byte_range`."""

    def __init__(
        self, file: BinaryIO, byte_range: range, patches: Mapping[int, bytes] | None = None
    ) -> None:
        """`patches` maps an offset in the view to bytes that replace those of the file."""
        self._patched_bytes = {
            offset + index: byte
            for offset, patch in (patches or {}).items()
            for index, byte in enumerate(patch)
        }
        self._file, self._range, self._position = file, byte_range, 0

    def read(self, size: int = -1, /) -> bytes:
        remaining = max(0, len(self._range) - self._position)
        size = remaining if size < 0 else min(size, remaining)
        data = read_at(self._file, self._range.start + self._position, size)
        for offset, byte in self._patched_bytes.items():
            if 0 <= (index := offset - self._position) < len(data):
                data = b"%b%c%b" % (data[:index], byte, data[index + 1 :])
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        self._position = max(0, offset + (0, self._position, len(self._range))[whence])
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True
