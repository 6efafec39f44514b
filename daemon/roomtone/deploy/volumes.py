"""Identifying a pocket recorder's file system and mounting it read-only."""

import ctypes
import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from roomtone.deploy.system_commands import run_command
from roomtone_device.errors import RoomtoneError
from roomtone_device.system.libc import load_libc

_COMMON_MOUNT_OPTIONS = "ro,nosuid,nodev,noexec,nosymfollow"
_MOUNT_OPTIONS_BY_TYPE = {
    "vfat": "umask=022,utf8",
    "exfat": "umask=022",
    # Without `noload`, even a read-only mount replays the journal, which writes to the device.
    "ext3": "noload",
    "ext4": "noload",
}
_BLKID_UNRECOGNIZED_EXIT_CODE = 2
_FINDMNT_NO_MATCH_EXIT_CODE = 1


def encode_label(label: str) -> str:
    """Hex-escape `label` as blkid and udev do, which leaves no udev rule syntax in it."""
    return re.sub(r"[^\w#+\-.:=@\x80-\U0010ffff]", lambda match: f"\\x{ord(match[0]):02x}", label)


@dataclass(frozen=True)
class ExistingMount:
    """A mount made by another program, such as a desktop environment."""

    target: Path
    options: list[str]

    def get_fat_offset_seconds(self, filesystem_type: str) -> int:
        """Return the UTC offset with which the kernel reads local timestamps on this mount."""
        for option in self.options:
            if option.startswith("time_offset="):
                return 60 * int(option.partition("=")[2])
        if "tz=UTC" in self.options or (
            filesystem_type == "exfat" and "sys_tz" not in self.options
        ):
            return 0
        kernel_timezone = (ctypes.c_int * 2)()  # Minutes west of UTC, and an unused field.
        load_libc().gettimeofday(None, kernel_timezone)
        return -60 * int(kernel_timezone[0])


@dataclass(frozen=True)
class Volume:
    device: Path
    filesystem_type: str
    encoded_label: str
    uuid: str

    @classmethod
    def probe_device(cls, device: Path) -> Volume:
        output = run_command(
            "blkid",
            "--probe",
            "--output=udev",
            device,
            allowed_exit_code=_BLKID_UNRECOGNIZED_EXIT_CODE,
        )
        properties = dict(line.split("=", 1) for line in output.split("\n") if "=" in line)
        if properties.get("ID_FS_USAGE") != "filesystem":
            raise RoomtoneError(f"{device} has no file system. Find the partition with `lsblk -f`.")
        return cls(
            device,
            filesystem_type=properties["ID_FS_TYPE"],
            encoded_label=properties.get("ID_FS_LABEL_ENC", ""),
            uuid=properties.get("ID_FS_UUID_ENC", ""),
        )

    def has_uuid(self, uuid: str) -> bool:
        return encode_label(uuid).lower() == self.uuid.lower()

    def has_label(self, label: str) -> bool:
        return encode_label(label) == self.encoded_label

    @property
    def is_fat(self) -> bool:
        return self.filesystem_type in ("vfat", "exfat")

    def find_existing_mount(self) -> ExistingMount | None:
        output = run_command(
            "findmnt",
            "--json",
            "--list",
            "--output=TARGET,FSROOT,OPTIONS",
            "--source",
            self.device,
            allowed_exit_code=_FINDMNT_NO_MATCH_EXIT_CODE,
        )
        for mount in json.loads(output or "{}").get("filesystems", ()):
            if mount["fsroot"] == "/":
                return ExistingMount(Path(mount["target"]), mount["options"].split(","))
        return None

    @contextmanager
    def mount_read_only(self, utc_offset_minutes: int = 0) -> Iterator[Path]:
        """Yield a temporary mount point.

        `utc_offset_minutes` applies to FAT and exFAT timestamps that store no offset.
        """
        if existing := self.find_existing_mount():
            # The kernel refuses a second mount with other options, but not a read-only view.
            with _mount_temporarily("-o", f"bind,{_COMMON_MOUNT_OPTIONS}", existing.target) as path:
                yield path
            return
        fs_type = self.filesystem_type
        if fs_type not in _MOUNT_OPTIONS_BY_TYPE:
            raise RoomtoneError(
                f"{self.device} has file system type {fs_type}; supported types are "
                f"{', '.join(_MOUNT_OPTIONS_BY_TYPE)}. Mount it manually and copy its files."
            )
        options = f"{_COMMON_MOUNT_OPTIONS},{_MOUNT_OPTIONS_BY_TYPE[fs_type]}"
        if self.is_fat:
            options += f",time_offset={utc_offset_minutes}"
        with _mount_temporarily("-t", fs_type, "-o", options, self.device) as mount_point:
            yield mount_point


@contextmanager
def _mount_temporarily(*arguments: str | Path) -> Iterator[Path]:
    mount_point = Path(tempfile.mkdtemp(prefix="roomtone-dock-"))
    try:
        run_command("mount", "--no-mtab", *arguments, mount_point)
        try:
            yield mount_point
        finally:
            run_command("umount", "--no-mtab", "--lazy", mount_point)
    finally:
        mount_point.rmdir()


def unshare_mount_namespace() -> None:
    """Make later mounts private to this process. The kernel unmounts them when it exits."""
    os.unshare(os.CLONE_NEWNS)
    run_command("mount", "--no-mtab", "--make-rslave", "/")
