"""Stores the detector's events (stage 1), and activates the changes of place (stage 5)."""

import math
import sqlite3
from collections.abc import Iterable, Sequence

from roomtone.detection.events import Event
from roomtone.pipeline.corrections import find_nearest_index
from roomtone.storage import boundaries
from roomtone.storage.boundaries import BoundaryRow
from roomtone.storage.timelines import TIME_EPSILON, Span


def update_boundaries(db: sqlite3.Connection, run_span: Span, events: Iterable[Event]) -> float:
    """Store the new `events` of a continued run. Return the earliest time that changed."""
    earliest_time = math.inf
    for event in events:
        # An event's time never changes, so a long run need not be searched.
        search_span = run_span._replace(start=max(run_span.start, event.time - 1))
        rows = boundaries.list_boundary_rows(db, search_span)
        row = next((row for row in rows if row.event_id == event.id), None)
        if row or event.state != "withdrawn":
            boundaries.save_event(db, run_span.timeline, event, row)
        earliest_time = min(earliest_time, event.time)
    return earliest_time


def replace_boundaries(db: sqlite3.Connection, span: Span, events: Iterable[Event]) -> None:
    """Store the `events` of a reprocessed `span`, and withdraw the detections not found again."""
    boundaries.clear_event_ids(db, span)
    all_rows = boundaries.list_boundary_rows(db, span)
    rows = [row for row in all_rows if row.is_detected]
    undetected_rows = {round(row.start, 2): row for row in all_rows[::-1] if not row.is_detected}
    times = [row.start for row in rows]
    unmatched_rows: dict[int | None, BoundaryRow] = dict(enumerate(rows))
    for event in events:
        if event.state != "withdrawn":
            row = unmatched_rows.pop(find_nearest_index(times, event.time), None)
            row = row or undetected_rows.pop(round(event.time, 2), None)
            boundaries.save_event(db, span.timeline, event, row)
    for row in unmatched_rows.values():
        boundaries.withdraw_detection(db, row)


def set_active_boundaries(
    db: sqlite3.Connection, span: Span, change_times: Sequence[float]
) -> None:
    """Give each of the sorted `change_times` one active boundary, and withdraw all the others."""
    unmatched_times: dict[int | None, float] = dict(enumerate(change_times))
    rows = boundaries.list_boundary_rows(db, span)
    for row in sorted(rows, key=lambda row: (not row.is_detected, row.id)):
        index = find_nearest_index(change_times, row.start, 10 * TIME_EPSILON)
        if unmatched_times.pop(index, None) is not None:
            is_provisional = row.detector_state == "provisional"
            boundaries.set_boundary_state(db, row, "provisional" if is_provisional else "confirmed")
        else:
            boundaries.set_boundary_state(db, row, "withdrawn")
    for timestamp in unmatched_times.values():
        boundaries.insert_user_boundary(db, span.timeline, timestamp)
