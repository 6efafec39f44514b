"""Keeps the messages that cannot be stored, so that acknowledging their batch loses nothing."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from roomtone.common.data_directory import DataDirectory
from roomtone_device.system.files import write_atomically
from roomtone_device.transport.spool import DAMAGED_SUFFIX, encode_batch


def save_rejected_messages(data_directory: DataDirectory, messages: Sequence[bytes]) -> Path:
    """Write the encoded `messages` to a file named by its content, so a resend adds no copy."""
    content = encode_batch(messages)
    directory = data_directory.spool_directory / "rejected"
    directory.mkdir(parents=True, exist_ok=True)
    path = directory / f"{int(hashlib.sha256(content).hexdigest()[:15], 16):020}{DAMAGED_SUFFIX}"
    write_atomically(path, content)
    return path


def list_rejected_files(data_directory: DataDirectory) -> list[Path]:
    """List the files of rejected messages, and the copies of corrupt spool files."""
    return sorted(data_directory.spool_directory.glob(f"*/*{DAMAGED_SUFFIX}"))
