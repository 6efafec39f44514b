"""Read-only queries about the installation target: paths, accounts and enabled units."""

import os
import stat
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import roomtone
from roomtone.deploy.units import TARGET_UNIT, get_unit_name, is_masked_by_sandbox

SERVICE_ACCOUNT = "roomtone"
UNIT_DIRECTORY = Path("/etc/systemd/system")


class AccountIds(NamedTuple):
    uid: int
    gid: int


def _get_program_paths() -> tuple[Path, ...]:
    symlink_chain = [Path(sys.executable)]
    while (path := symlink_chain[-1]).is_symlink():
        symlink_chain.append(Path(os.path.normpath(path.parent / path.readlink())))
    return (*symlink_chain, path.resolve(), Path(roomtone.__file__).resolve())


@dataclass(frozen=True)
class Machine:
    root: Path = Path("/")
    """With any other root directory, files are written but no service is started."""
    program_paths: tuple[Path, ...] = field(default_factory=_get_program_paths)
    """The Python executable, followed by its symlink targets and the roomtone package."""

    @property
    def is_running_system(self) -> bool:
        return self.root == Path("/")

    def resolve_path(self, absolute_path: Path | str) -> Path:
        """Return `absolute_path` as a path under `root`."""
        return self.root / Path(absolute_path).relative_to("/")

    def is_installed(self) -> bool:
        return self.resolve_path(UNIT_DIRECTORY / TARGET_UNIT).exists()

    def is_enabled(self, service: str) -> bool:
        symlink = UNIT_DIRECTORY / f"{TARGET_UNIT}.wants" / get_unit_name(service)
        return self.resolve_path(symlink).is_symlink()

    def find_service_ids(self) -> AccountIds | None:
        """Return the IDs of SERVICE_ACCOUNT, or None if it is not in /etc/passwd."""
        for line in self.resolve_path("/etc/passwd").read_bytes().splitlines():
            fields = line.split(b":")
            if fields[0] == SERVICE_ACCOUNT.encode():
                return AccountIds(int(fields[2]), int(fields[3]))
        return None

    def has_group(self, name: str) -> bool:
        lines = self.resolve_path("/etc/group").read_bytes().splitlines()
        return any(line.startswith(f"{name}:".encode()) for line in lines)

    def find_inaccessible_component(self, path: Path) -> Path | None:
        """Return the first component of `path` whose mode denies SERVICE_ACCOUNT access.

        A masked path is bind-mounted into the sandbox, so its parents are not checked.
        """
        uid, gid = self.find_service_ids() or (-1, -1)
        components = (path,) if is_masked_by_sandbox(path) else (*reversed(path.parents), path)
        for component in components:
            if not self.resolve_path(component).exists():
                break
            metadata = self.resolve_path(component).stat()
            mode_shift = 6 if metadata.st_uid == uid else 3 if metadata.st_gid == gid else 0
            required_bits = os.R_OK if component == path else 0
            if component != path or stat.S_ISDIR(metadata.st_mode):
                required_bits |= os.X_OK
            if metadata.st_mode >> mode_shift & required_bits != required_bits:
                return component
        return None
