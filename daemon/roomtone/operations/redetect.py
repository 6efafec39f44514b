"""Deriving all boundaries, episodes and places again from the stored frames."""

from collections.abc import Callable

from roomtone.common.context import AppContext
from roomtone.operations.edits.apply import require_database
from roomtone.pipeline.writer import open_writer
from roomtone.storage.queries import count_boundaries
from roomtone.storage.runs import list_runs


def redetect_boundaries(
    context: AppContext, penalty: float, progress: Callable[[float], None]
) -> tuple[int, int]:
    """Reprocess everything in one transaction. New frames wait in their spools meanwhile.

    `progress` receives the fraction done. Return the boundary counts before and after.
    """
    require_database(context)
    with open_writer(context) as writer, writer.begin_transaction() as db:
        writer.set_penalty(penalty)
        previous_count, spans = count_boundaries(db), [run.span for run in list_runs(db)]
        total_seconds, done_seconds = sum(span.end - span.start for span in spans), 0.0

        def report_progress(seconds: float) -> None:
            nonlocal done_seconds
            done_seconds += seconds
            progress(min(done_seconds / total_seconds, 1))

        writer.pipeline.redetect(report_progress)
        return previous_count, count_boundaries(db)
