"""Applies the journal of erasures to a database that is older than it, before anything is read."""

import logging
import sqlite3

from roomtone.common.context import AppContext
from roomtone_device.errors import RoomtoneError
lazy from roomtone.pipeline.reader import open_reader
lazy from roomtone.pipeline.writer import open_writer
lazy from roomtone.storage.connection import has_database
lazy from roomtone.storage.settings import get_applied_journal_size

log = logging.getLogger(__name__)


def apply_pending_erasures(context: AppContext) -> None:
    """Finish an interrupted `forget`, or repeat one on a database that was restored manually."""
    directory = context.data_directory
    if not directory.erasure_journal_path.exists() or not has_database(directory):
        return
    try:
        with open_reader(directory) as db:
            if get_applied_journal_size(db) == directory.erasure_journal_path.stat().st_size:
                return
        with open_writer(context):  # Opening a writer applies the journal.
            pass
    except (sqlite3.DatabaseError, OSError, RoomtoneError) as error:
        # `doctor`, `restore` and `forget` must still start on a corrupt database or a full disk.
        log.warning("Cannot check that forgotten spans are erased from the database: %s", error)
