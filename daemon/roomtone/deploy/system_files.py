"""Creating installed files and directories with the right owner, group and mode."""

import os
from pathlib import Path

from roomtone.deploy.machine import SERVICE_ACCOUNT, AccountIds, Machine
from roomtone_device.errors import RoomtoneError
from roomtone_device.system.files import write_atomically

# With the setgid bit, new files inherit the directory's group.
_SHARED_DIRECTORY_MODE = 0o2770


def write_file(path: Path, text: str, mode: int) -> None:
    _create_parents(path)
    write_atomically(path, text.encode())
    path.chmod(mode)


def restrict_to_group(machine: Machine, path: Path) -> None:
    """Make `path` writable by root and readable by the service group only."""
    os.chown(path, 0, _require_service_ids(machine).gid)
    path.chmod(0o640)


def create_shared_directory(machine: Machine, root: Path) -> None:
    """Create `root`, and assign it and any existing content to the service user and group."""
    uid, gid = _require_service_ids(machine)
    _create_parents(root)
    root.mkdir(mode=0o700, exist_ok=True)
    if root.stat().st_uid != uid:
        for directory, subdirectory_names, file_names in root.walk():
            for path in (directory / name for name in (*subdirectory_names, *file_names)):
                if not path.is_symlink():
                    os.chown(path, uid, gid)
                    path.chmod(_SHARED_DIRECTORY_MODE if path.is_dir() else 0o660)
    os.chown(root, uid, gid)
    root.chmod(_SHARED_DIRECTORY_MODE)


def _create_parents(path: Path) -> None:
    """Create the missing ancestors of `path`, each with the owner and group of its parent."""
    for directory in reversed(path.parents):
        if not directory.exists():
            parent_stat = directory.parent.stat()
            is_shared = parent_stat.st_mode & 0o7777 == _SHARED_DIRECTORY_MODE
            directory.mkdir()
            os.chown(directory, parent_stat.st_uid, parent_stat.st_gid)
            directory.chmod(_SHARED_DIRECTORY_MODE if is_shared else 0o755)


def _require_service_ids(machine: Machine) -> AccountIds:
    if service_ids := machine.find_service_ids():
        return service_ids
    raise RoomtoneError(
        f"The user {SERVICE_ACCOUNT} is not in /etc/passwd. Create it as a local account."
    )
