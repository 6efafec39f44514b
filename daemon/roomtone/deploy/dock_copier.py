"""Verified, atomic copies from a pocket recorder into a directory. No file is overwritten."""

import hashlib
import itertools
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from roomtone.operations.docked_copies import record_copy
from roomtone_device.errors import RoomtoneError
from roomtone_device.system.files import acquire_lock, replace_atomically, sync_path

_FINGERPRINT_BLOCK_BYTES = 1 << 16


class DockCopier:
    def __init__(self, output_directory: Path, min_free_mb: float) -> None:
        self._output_directory = output_directory
        self._min_free_mb = min_free_mb
        # The watcher ignores names that begin with a dot.
        self._temp_path = output_directory / ".docking.part"
        # One fingerprint per copied file, so that a moved or deleted copy is not made again.
        self._manifest_path = output_directory / ".docked"
        self._fingerprints: set[bytes] = set()

    @contextmanager
    def lock_manifest(self) -> Iterator[None]:
        """Lock and load the manifest. Call `copy_if_new` only inside this context."""
        with acquire_lock(self._manifest_path):
            self._fingerprints = set(self._manifest_path.read_bytes().split())
            self._temp_path.unlink(missing_ok=True)  # Left by a killed process.
            yield

    def copy_if_new(self, source_path: Path, relative_path: Path, mtime: float) -> Path | None:
        """Copy `source_path` to `relative_path` in the output directory, and set its `mtime`.

        Return the path of the copy, or None if the file was copied before.
        """
        fingerprint = _compute_fingerprint(source_path, relative_path)
        if fingerprint in self._fingerprints:
            return None
        target_path = self._find_unused_path(source_path, relative_path)
        if target_path:
            self._copy_and_verify(source_path, target_path, mtime)
        with self._manifest_path.open("ab") as manifest:
            # A leading newline terminates a line that a power failure truncated.
            manifest.write(b"\n" + fingerprint)
        return target_path

    def _find_unused_path(self, source_path: Path, relative_path: Path) -> Path | None:
        """Return an unused target path, or None if an identical copy exists.

        A file name can contain the start time, so a collision keeps the name and uses the
        subdirectories 2/, 3/ and so on.
        """
        target_path = self._output_directory / relative_path
        subdirectory_numbers = itertools.count(2)
        while target_path.exists(follow_symlinks=False):
            if target_path.is_file() and _has_same_content(source_path, target_path):
                return None
            target_path = self._output_directory / str(next(subdirectory_numbers)) / relative_path
        return target_path

    def _copy_and_verify(self, source_path: Path, target_path: Path, mtime: float) -> None:
        free_bytes = shutil.disk_usage(self._output_directory).free
        if free_bytes - source_path.stat().st_size < self._min_free_mb * 1e6:
            raise RoomtoneError(
                f"The copy would leave less than min_free_mb = {self._min_free_mb:g} MB free. "
                f"Free disk space in {self._output_directory}."
            )
        with replace_atomically(target_path, self._temp_path) as temp_path:
            with source_path.open("rb") as source_file, temp_path.open("xb") as temp_file:
                shutil.copyfileobj(source_file, temp_file)
                temp_file.flush()
                os.utime(temp_file.fileno(), (mtime, mtime))
                os.fsync(temp_file.fileno())  # Dirty pages cannot be evicted for verification.
            checksum = _compute_checksum(temp_path)
            if checksum != _compute_checksum(source_path):
                raise RoomtoneError(
                    "The copy's checksum differs from the original's. Try another cable or port."
                )
            target_path.parent.mkdir(parents=True, exist_ok=True)
        record_copy(self._output_directory, target_path, checksum)
        # Persist the entries of any directories that were just created.
        for directory in target_path.parent.relative_to(self._output_directory).parents:
            sync_path(self._output_directory / directory)


def _compute_fingerprint(source_path: Path, relative_path: Path) -> bytes:
    """Hash `relative_path` with the size, mtime and three blocks of `source_path`.

    The blocks are needed because a pocket recorder without a clock repeats the metadata.
    """
    stat = source_path.stat()
    digest = hashlib.sha256(b"%b\0%d %d" % (bytes(relative_path), stat.st_size, stat.st_mtime_ns))
    with source_path.open("rb") as file:
        for offset in (0, stat.st_size // 2, max(0, stat.st_size - _FINGERPRINT_BLOCK_BYTES)):
            digest.update(os.pread(file.fileno(), _FINGERPRINT_BLOCK_BYTES, offset))
    return digest.hexdigest().encode()


def _has_same_content(first_path: Path, second_path: Path) -> bool:
    if first_path.stat().st_size != second_path.stat().st_size:
        return False
    return _compute_checksum(first_path) == _compute_checksum(second_path)


def _compute_checksum(path: Path) -> bytes:
    with path.open("rb") as file:
        # Evict the page cache, so that the bytes come from the storage device.
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return hashlib.file_digest(file, "sha256").digest()
