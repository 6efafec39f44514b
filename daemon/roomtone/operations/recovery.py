"""Recovery from a corrupt database: keep the file, and salvage its readable rows."""

import os
import time
from contextlib import suppress
from pathlib import Path

from roomtone.common.data_directory import DataDirectory
from roomtone.common.writer_lock import acquire_writer_lock
from roomtone.storage.forgotten import list_erasures
from roomtone.storage.recordings import list_recordings
lazy from roomtone.pipeline.erasure import apply_journal
lazy from roomtone.pipeline.writer import Writer
lazy from roomtone.storage.salvage import copy_readable_rows

_PENDING_SALVAGE_SUFFIX = ".unsalvaged"


def list_corrupt_databases(data_directory: DataDirectory) -> list[Path]:
    return sorted(data_directory.root.glob("diary-damaged-*.db"))


def list_retired_databases(data_directory: DataDirectory) -> list[Path]:
    """Return the database files besides the one in use: corrupt, replaced or backed up."""
    return sorted(data_directory.root.glob("diary-*.db"))


def list_pending_salvages(data_directory: DataDirectory) -> list[Path]:
    paths = list_corrupt_databases(data_directory)
    return [path for path in paths if path.with_suffix(_PENDING_SALVAGE_SUFFIX).exists()]


def make_retired_path(data_directory: DataDirectory, reason: str) -> Path:
    name = f"diary-{reason}-{time.strftime('%Y%m%d')}-{os.urandom(3).hex()}.db"
    return data_directory.root / name


def quarantine_database(data_directory: DataDirectory) -> Path:
    """Rename the corrupt database, mark it for salvage, and return its new path."""
    corrupt_path = make_retired_path(data_directory, "damaged")
    with acquire_writer_lock(data_directory):
        corrupt_path.with_suffix(_PENDING_SALVAGE_SUFFIX).touch()
        retire_database(data_directory, corrupt_path)
    return corrupt_path


def retire_database(data_directory: DataDirectory, new_path: Path | None) -> None:
    """Move the database to `new_path`, or delete it if that is None. Hold the writer lock."""
    # Without its file cache, `watch` ingests its files again and restores their frames.
    for path in data_directory.root.glob(f"{data_directory.file_cache_path.name}*"):
        path.unlink()
    for suffix in ("-wal", "-shm", ""):
        path = Path(f"{data_directory.database_path}{suffix}")
        with suppress(FileNotFoundError):
            path.rename(f"{new_path}{suffix}") if new_path else path.unlink()


def salvage_database(corrupt_path: Path, writer: Writer) -> int:
    """Fill the new database from `corrupt_path`, and return the number of frames recovered."""
    with writer.begin_transaction() as db:
        copy_readable_rows(corrupt_path, db)
        writer.pipeline.update(recording.span for recording in list_recordings(db))
    # The corrupt file may be older than an erasure in the journal.
    apply_journal(writer, list_erasures(writer.db))
    corrupt_path.with_suffix(_PENDING_SALVAGE_SUFFIX).unlink()
    return sum(recording.frame_count for recording in list_recordings(writer.db))
