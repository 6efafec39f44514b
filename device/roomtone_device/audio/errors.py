"""The error for a file that cannot be read or decoded. Other files are unaffected."""

from pathlib import Path
from typing import Self

from roomtone_device.errors import RoomtoneError


class UnreadableAudioError(RoomtoneError):
    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{path}: {reason}")
        self.reason = reason

    @classmethod
    def from_os_error(cls, path: Path, error: OSError) -> Self:
        if isinstance(error, PermissionError):
            return cls(path, f"{error.strerror}. Make it readable, as with `chmod a+r`.")
        return cls(path, f"{error.strerror}. Check the path, the disk and the permissions.")
