"""A read connection to a diary that has been brought to this release's format."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from roomtone.common.data_directory import DataDirectory
from roomtone.storage.connection import connect_reader
from roomtone.storage.deferred_spans import has_deferred_spans
lazy from roomtone.pipeline.writer import Writer


@contextmanager
def open_reader(data_directory: DataDirectory) -> Iterator[sqlite3.Connection]:
    """Open a read-only connection. If no database exists, use an empty one in memory."""
    with closing(connect_reader(data_directory)) as db:
        # Otherwise the places that are listed now would be regrouped by the first edit.
        if has_deferred_spans(db, "sampling"):
            with closing(Writer(data_directory)) as writer:
                writer.run_deferred()
        yield db
