"""A writer whose database is in memory, to run the pipeline without a data directory."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from roomtone.pipeline.writer import Writer
from roomtone.storage.connection import create_memory_database


class MemoryWriter(Writer):
    """Accepts frames and upload statuses. It has no files, so it cannot erase or lock anything."""

    def __init__(self, penalty: float) -> None:
        self.db = create_memory_database()
        self.set_penalty(penalty)

    def close(self) -> None:
        self.db.close()

    @contextmanager
    def begin_transaction(self) -> Iterator[sqlite3.Connection]:
        with self.db:
            self.db.execute("BEGIN")
            self.pipeline.revisions.clear()
            yield self.db
