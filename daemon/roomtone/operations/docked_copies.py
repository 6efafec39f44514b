"""Records which files docking copied, and deletes them when `keep_copies` says so.

Only a file with a recorded path and checksum is deleted, so the user's own files never are.
"""

import hashlib
import logging
import math
import os
import time
from pathlib import Path

import msgspec

from roomtone.common.config import Config
from roomtone_device.ingest.file_cache import FileCache
from roomtone_device.ingest.scanner import get_stat_signature
from roomtone_device.settings import DirectorySettings, MicrophoneSettings
from roomtone_device.system.files import write_atomically
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY
from roomtone_device.timestamps.doubt import split_date_doubt

log = logging.getLogger(__name__)

# One file for each copy, so that docking and the watcher need no common lock. The watcher ignores
# names that begin with a dot.
_RECORD_DIRECTORY_NAME = ".docked-copies"


class _CopyRecord(msgspec.Struct, frozen=True):
    relative_path: bytes
    sha256: bytes
    copied_at: float


def record_copy(directory: Path, path: Path, sha256: bytes) -> None:
    """Record that docking created `path`, in `directory`, with the checksum `sha256`."""
    record = _CopyRecord(bytes(path.relative_to(directory)), sha256, time.time())
    record_directory = directory / _RECORD_DIRECTORY_NAME
    record_directory.mkdir(exist_ok=True)
    name = f"{hashlib.sha256(record.relative_path).hexdigest()}.json"
    write_atomically(record_directory / name, msgspec.json.encode(record))


def delete_expired_copies(config: Config, file_cache: FileCache) -> None:
    """Delete the expired copies. Call this only when the server has acknowledged every frame."""
    for settings in config.folders:
        if (retention_seconds := _get_retention_seconds(settings, config.microphone)) == math.inf:
            continue
        directory = Path(settings.path).resolve()
        for record_path in (directory / _RECORD_DIRECTORY_NAME).glob("*.json"):
            try:
                record = msgspec.json.decode(record_path.read_bytes(), type=_CopyRecord)
                path = directory / os.fsdecode(record.relative_path)
                if os.path.lexists(path):
                    if not _is_expired(path, record, retention_seconds, file_cache):
                        continue
                    _delete_if_unmodified(path, record)
                record_path.unlink()
            except (OSError, msgspec.DecodeError) as error:
                log.warning("Cannot delete the docked copy recorded in %s: %s", record_path, error)


def _get_retention_seconds(settings: DirectorySettings, microphone: MicrophoneSettings) -> float:
    if settings.keep_copies == "forever":
        return math.inf
    if settings.keep_copies == "until_ingested" or not microphone.keep_audio:
        return 0
    return microphone.keep_audio_days * SECONDS_PER_DAY or math.inf


def _is_expired(
    path: Path, record: _CopyRecord, retention_seconds: float, file_cache: FileCache
) -> bool:
    """Return whether all of `path` was ingested, and it is older than `retention_seconds`."""
    entry = file_cache.get_entry(path)
    if not entry or entry.upload.state not in ("done", "duplicate"):
        return False
    if not entry.signature.startswith(f"{get_stat_signature(str(path))} "):
        return False
    upload, end = entry.upload, record.copied_at
    if upload.start is not None and not split_date_doubt(upload.reason)[1]:
        end = min(end, upload.start + upload.seconds)
    return not retention_seconds or time.time() - end > retention_seconds


def _delete_if_unmodified(path: Path, record: _CopyRecord) -> None:
    with path.open("rb") as file:
        is_unmodified = hashlib.file_digest(file, "sha256").digest() == record.sha256
    if is_unmodified and not path.is_symlink():
        path.unlink()
        log.info("Deleted the docked copy %s, whose frames are stored.", path)
