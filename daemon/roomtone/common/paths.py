"""Paths that the user gives in options, the environment or the config file."""

from pathlib import Path

from roomtone_device.errors import RoomtoneError


def expand_path(path: str | Path) -> Path:
    """Replace a leading ~ or ~account in `path` with that home directory."""
    try:
        return Path(path).expanduser()
    except RuntimeError:
        raise RoomtoneError(
            f"There is no home directory {Path(path).parts[0]!r}. Correct the account's name, "
            "or give an absolute path."
        ) from None
