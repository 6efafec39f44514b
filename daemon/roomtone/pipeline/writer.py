"""A write connection together with the pipeline that caches its state."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from roomtone.common.context import AppContext
from roomtone.common.data_directory import DataDirectory
from roomtone.common.disk_reserve import allocate_reserve
from roomtone.pipeline.erasure import apply_journal, erase_moved_frames, has_unapplied_journal
from roomtone.pipeline.pipeline import Pipeline
from roomtone.pipeline.place_audio import shred_place_audio
from roomtone.storage import runs, settings
from roomtone.storage.connection import PROGRESS_INTERVAL_STEPS, WriteConnection
from roomtone.storage.deferred_spans import has_deferred_spans
from roomtone.storage.place_audio import watch_visits_without_audio
from roomtone.storage.recordings import watch_recording_moves
from roomtone.storage.timelines import Span


class Writer:
    def __init__(self, data_directory: DataDirectory) -> None:
        self.data_directory = data_directory
        self.connection = WriteConnection(data_directory)
        self.db = self.connection.db
        self.pipeline = Pipeline(self.db)
        self._moved_recording_ids: set[int] = set()
        watch_recording_moves(self.db, self._moved_recording_ids.add)
        self._spans_without_audio: list[Span] = []
        watch_visits_without_audio(
            self.db, lambda *span: self._spans_without_audio.append(Span(*span))
        )

    def close(self) -> None:
        self.connection.close()

    @contextmanager
    def begin_transaction(self) -> Iterator[sqlite3.Connection]:
        """Begin a transaction. Frames that it moves into a forgotten span are erased with it."""
        with self.connection.begin_transaction(self._reset_pipeline):
            self._moved_recording_ids.clear()
            self._spans_without_audio.clear()
            self.pipeline.revisions.clear()
            yield self.db
            has_erased_frames = erase_moved_frames(self, self._moved_recording_ids)
            shred_place_audio(
                self.db, self.data_directory.audio_directory, self._spans_without_audio
            )
        if has_erased_frames:
            self.connection.truncate_wal()

    def run_deferred(self) -> None:
        """Do the deferred work, if there is any. Its new guesses about the past delete no audio."""
        if has_deferred_spans(self.db):
            with self.begin_transaction():
                self.pipeline.run_deferred()
                self._spans_without_audio.clear()

    def set_penalty(self, penalty: float) -> None:
        """Use `penalty` from now on. Call this inside a transaction."""
        settings.set_penalty(self.db, penalty)
        runs.delete_all_checkpoints(self.db)
        self._reset_pipeline()

    def _reset_pipeline(self) -> None:
        self.pipeline = Pipeline(self.db)


@contextmanager
def open_writer(
    context: AppContext, on_progress: Callable[[], None] | None = None
) -> Iterator[Writer]:
    """Open a writer. A changed `detection.penalty` replaces that of the last `redetect`.

    SQLite calls `on_progress` frequently during long work.
    """
    penalty = context.config.detection.penalty
    with closing(Writer(context.data_directory)) as writer:
        writer.db.set_progress_handler(on_progress, PROGRESS_INTERVAL_STEPS)
        if has_deferred_spans(writer.db, "sampling"):  # After a migration.
            writer.run_deferred()
        if settings.get_penalty(writer.db, "configured_penalty") != penalty:
            with writer.begin_transaction() as db:
                settings.set_penalty(db, penalty, "configured_penalty")
                writer.set_penalty(penalty)
        if has_unapplied_journal(writer):  # After a restore, or an interrupted `forget`.
            apply_journal(writer)
            writer.connection.truncate_wal()
        allocate_reserve(context.data_directory)
        yield writer
