"""Storing received or spooled messages, so that one that fails blocks no other."""

import logging
import sqlite3
from collections.abc import Sequence

from roomtone.pipeline.intake import store_messages
from roomtone.pipeline.writer import Writer
from roomtone.storage.integrity import is_corruption_error
from roomtone.transport.rejected import save_rejected_messages
from roomtone.transport.validation import decode_valid_messages
from roomtone_device.errors import RoomtoneError
from roomtone_device.protocol.messages import Message, encode_message
from roomtone_device.transport.spool import Spool, read_batch

log = logging.getLogger(__name__)


def drain_spools(writer: Writer) -> None:
    """Store and delete every batch in the data directory's spools, with no need for `detect`."""
    for directory in sorted(writer.data_directory.spool_directory.glob("*")):
        for path in Spool(directory).list_batches():
            messages = decode_valid_messages(read_batch(path), writer.data_directory)
            store_or_reject_messages(writer, messages)
            path.unlink(missing_ok=True)


def store_or_reject_messages(writer: Writer, messages: Sequence[Message]) -> None:
    """Store `messages`, and save any that raises as a rejected message."""
    try:
        store_messages(writer, messages)
    except sqlite3.OperationalError, OSError:
        raise
    except Exception as error:
        if isinstance(error, sqlite3.Error) and is_corruption_error(error):
            writer.data_directory.corruption_marker_path.touch()
            raise RoomtoneError(
                f"The database is corrupt ({error}). Restart `detect` to recover it."
            ) from None
        if len(messages) > 1:
            for message in messages:
                store_or_reject_messages(writer, [message])
            return
        path = save_rejected_messages(writer.data_directory, list(map(encode_message, messages)))
        log.error("Cannot store a message (%r). It is kept in %s.", error, path.parent)
