"""Restoring a backup, without anything that was forgotten after it was made."""

import sqlite3
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from roomtone.common.context import AppContext
from roomtone.common.data_directory import DataDirectory
from roomtone.common.erasures import extend_journal, read_journal
from roomtone.common.service_locks import SERVICE_NAMES
from roomtone.common.writer_lock import acquire_writer_lock
from roomtone.operations.audio_times import align_audio_times
from roomtone.operations.backup import (
    BACKUP_NAME_PATTERN,
    copy_files,
    count_audio_files,
    get_companion_directory,
)
from roomtone.operations.recovery import make_retired_path, retire_database
from roomtone.pipeline.erasure import apply_journal
from roomtone.pipeline.forgotten_audio import list_forgotten_audio
from roomtone.pipeline.writer import open_writer
from roomtone.storage.connection import connect_database
from roomtone.storage.forgotten import list_erasures_of_any_format
from roomtone.storage.integrity import copy_database, read_backup_id
from roomtone.storage.recordings import list_recordings
from roomtone_device.errors import RoomtoneError
from roomtone_device.system.files import acquire_lock, replace_atomically


@dataclass(frozen=True)
class RestoreResult:
    frame_count: int
    audio_file_count: int
    replaced_path: Path | None
    """Where the previous database was moved to, if there was one."""


def find_backup(path: Path) -> Path:
    """Return `path` if it is a file, or else the newest backup in that directory."""
    if path.is_file():
        return path
    if newest := max(path.glob(BACKUP_NAME_PATTERN), default=None):
        return newest
    raise RoomtoneError(f"There is no backup at {path}. Give a file that `roomtone backup` wrote.")


def restore_backup(context: AppContext, backup_path: Path) -> RestoreResult:
    """Replace the database with `backup_path`, and add the audio and keys that are beside it."""
    directory = context.data_directory
    if directory.database_path.exists() and backup_path.samefile(directory.database_path):
        raise RoomtoneError(f"{backup_path} is the database in use. Give a backup of it.")
    companion = get_companion_directory(backup_path, read_backup_id(backup_path) or "")
    directory.create()
    with ExitStack() as locks:
        for name in SERVICE_NAMES:
            if not directory.get_lock_path(name).exists():
                continue  # Creating the file would make `status` expect this service.
            message = f"`roomtone {name}` is running on {directory.root}. Stop the services first."
            locks.enter_context(acquire_lock(directory.get_lock_path(name), busy_message=message))
        _save_erasures(directory, companion)
        replaced_path = _replace_database(directory, backup_path)
        if not directory.key_directory.exists():  # Existing keys are newer than the backup's.
            copy_files(companion.key_directory, directory.key_directory)
        with open_writer(context) as writer:
            apply_journal(writer)
            erasures = read_journal(directory.erasure_journal_path)
            source = context.config.microphone.source
            excluded = list_forgotten_audio(companion.audio_directory, erasures, writer.db, source)
            copy_files(companion.audio_directory, directory.audio_directory, frozenset(excluded))
            recordings = list_recordings(writer.db)
            # A boot may have been redated since its audio, or the database, was copied.
            align_audio_times(writer.db, directory.audio_directory, recordings)
            frame_count = sum(recording.frame_count for recording in recordings)
            writer.connection.truncate_wal()
    return RestoreResult(frame_count, count_audio_files(directory), replaced_path)


def _save_erasures(directory: DataDirectory, companion: DataDirectory) -> None:
    """Journal the erasures of later backups, and those that only the current database has."""
    erasures = read_journal(companion.erasure_journal_path)
    if directory.database_path.exists():
        with (
            suppress(sqlite3.DatabaseError),
            closing(connect_database(directory.database_path)) as db,
        ):
            erasures += list_erasures_of_any_format(db)
    extend_journal(directory.erasure_journal_path, erasures)


def _replace_database(directory: DataDirectory, backup_path: Path) -> Path | None:
    replaced_path = None
    if directory.database_path.exists():
        replaced_path = make_retired_path(directory, "replaced")
    with (
        acquire_writer_lock(directory),
        replace_atomically(directory.database_path) as temp_path,
    ):
        temp_path.touch(0o660)
        copy_database(backup_path, temp_path)
        retire_database(directory, replaced_path)
    return replaced_path
