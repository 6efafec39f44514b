"""Backing up the database and the audio archive while the services run.

A backup is a database file. Beside it is a companion directory, which all backups of one diary
share: the audio, the recorders' keys and the journal of erasures.
"""

import os
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from roomtone.common.context import AppContext
from roomtone.common.data_directory import DataDirectory
from roomtone.common.erasures import extend_journal, read_journal
from roomtone.operations.edits.apply import require_database
from roomtone.pipeline.forgotten_audio import list_forgotten_audio
from roomtone.pipeline.writer import open_writer
from roomtone.storage.forgotten import list_erasures
from roomtone.storage.integrity import copy_database, find_corruption, get_diary_id
from roomtone_device.errors import RoomtoneError
from roomtone_device.system.files import acquire_lock, replace_atomically, shred_file

BACKUP_NAME_PATTERN = "diary-[0-9]*-[0-9]*.db"
_FAT_MTIME_SECONDS = 2


@dataclass(frozen=True)
class Backup:
    database_path: Path
    companion: DataDirectory
    audio_file_count: int


def get_companion_directory(database_path: Path, diary_id: str) -> DataDirectory:
    return DataDirectory(database_path.with_name(f"roomtone-{diary_id}"))


def create_backup(context: AppContext, target: str) -> Backup:
    """Back up to `target`, an existing directory or a new file in one."""
    directory = context.data_directory
    if not directory.audio_directory.is_dir():  # A linked recorder has audio but no database.
        require_database(context)
    target_path = _resolve_target(target)
    busy_message = f"Another backup of {directory.root} is running. Wait until it has finished."
    with (
        open_writer(context) as writer,
        acquire_lock(directory.get_lock_path("backup"), busy_message=busy_message),
    ):
        companion = get_companion_directory(target_path, get_diary_id(writer.db) or "")
        # The name is visible and constant, so the next backup removes what a killed one left.
        temp_path = target_path.with_name(f"{companion.root.name}.incomplete")
        for pattern in (f"{temp_path.name}*", ".diary-*.db.part*"):
            for path in target_path.parent.glob(pattern):
                path.unlink()
        with replace_atomically(target_path, temp_path):
            temp_path.touch(0o600)
            copy_database(directory.database_path, temp_path)
            if corruption := find_corruption(temp_path):
                raise RoomtoneError(f"The copy is corrupt ({corruption}). Run `roomtone doctor`.")
        copy_files(directory.key_directory, companion.key_directory)
        for path in companion.key_directory.rglob("*"):
            if path.is_file() and not (directory.root / path.relative_to(companion.root)).exists():
                path.unlink()  # A revoked key must not return with a restore.
        copy_files(directory.audio_directory, companion.audio_directory)
        if erasures := [*read_journal(directory.erasure_journal_path), *list_erasures(writer.db)]:
            companion.root.mkdir(exist_ok=True)
            extend_journal(companion.erasure_journal_path, erasures)
        source = context.config.microphone.source
        for path in list_forgotten_audio(companion.audio_directory, erasures, writer.db, source):
            shred_file(path)
    return Backup(target_path, companion, count_audio_files(companion))


def count_audio_files(directory: DataDirectory) -> int:
    return sum(1 for _ in directory.audio_directory.rglob("*.opus"))


def copy_files(
    source_root: Path, target_root: Path, excluded: frozenset[Path] = frozenset()
) -> None:
    """Copy each new or changed file to `target_root`, with its mtime, which dates audio."""
    for source in source_root.rglob("[!.]*"):
        with suppress(FileNotFoundError):  # `forget` or the retention limit has just deleted it.
            if source.is_file() and source not in excluded:
                _copy_file(source, target_root / source.relative_to(source_root))


def _copy_file(source: Path, target: Path) -> None:
    source_stat = source.stat()
    if source.suffix == ".opus" and target.exists():
        target_stat = target.stat()
        has_same_time = abs(target_stat.st_mtime - source_stat.st_mtime) <= _FAT_MTIME_SECONDS
        if has_same_time and target_stat.st_size == source_stat.st_size:
            return
    target.parent.mkdir(parents=True, exist_ok=True)
    with replace_atomically(target, target.with_name("incomplete")) as temp_path:
        shutil.copyfile(source, temp_path)
        os.utime(temp_path, ns=(source_stat.st_atime_ns, source_stat.st_mtime_ns))


def _resolve_target(target: str) -> Path:
    path = Path(target)
    if path.is_dir():
        path /= time.strftime("diary-%Y%m%d-%H%M%S.db")
    elif (is_directory := target.endswith(("/", "/."))) or not path.parent.is_dir():
        raise RoomtoneError(
            f"There is no directory {path if is_directory else path.parent}. "
            "Mount the drive or create the directory, and run this command again."
        )
    if os.path.lexists(path):
        raise RoomtoneError(f"{path} exists already. Choose another name, or delete it.")
    return path
