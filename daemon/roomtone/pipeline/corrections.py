"""Combines the detector's changes of sound with the user's corrections. No I/O."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from roomtone.pipeline.scope import MATCH_TOLERANCE_SECONDS
from roomtone.storage.corrections import Correction
from roomtone.storage.timelines import Span

SAME_TIME_SECONDS = 0.75
"""Times are displayed and typed to the second, so two this close are one cut."""


class Piece(NamedTuple):
    span: Span
    statement: Correction | None


class ResolvedCorrections(NamedTuple):
    statements: list[Correction]
    """Stated places in time order, with no overlap."""
    added_times: list[float]
    """Boundaries that the user added. They remain even between two visits to one place."""
    removed_times: list[float]


def resolve_corrections(corrections: Sequence[Correction]) -> ResolvedCorrections:
    """Apply `corrections` in order, each overriding the earlier ones that it overlaps."""
    statements: list[Correction] = []
    added: list[float] = []
    removed: list[float] = []
    for correction in corrections:
        start, end = correction.start, correction.end
        if correction.kind == "add":
            added.append(start)
        elif correction.kind == "remove":
            added = [time for time in added if abs(time - start) > SAME_TIME_SECONDS]
            removed.append(start)
        else:
            interior = start + SAME_TIME_SECONDS, end - SAME_TIME_SECONDS
            added = [time for time in added if not interior[0] < time < interior[1]]
            first = bisect_right(statements, start, key=lambda statement: statement.end)
            stop = bisect_left(statements, end, key=lambda statement: statement.start)
            parts = [correction]
            if first < stop:
                before = statements[first]._replace(end=start, is_open=False)
                parts = [before, correction, statements[stop - 1]._replace(start=end)]
            statements[first:stop] = [part for part in parts if part.end > part.start]
    return ResolvedCorrections(_join_equal_statements(statements), sorted(added), sorted(removed))


def cut_run(
    run_span: Span, detected_times: Sequence[float], corrections: ResolvedCorrections
) -> list[Piece]:
    """Cut `run_span` at the sorted `detected_times` and at the corrections' edges."""
    timeline, start, end = run_span
    detected = [
        time
        for time in detected_times
        if find_nearest_index(corrections.removed_times, time) is None
    ]
    statements = _extend_open_statements(
        corrections.statements, sorted([*detected, *corrections.added_times]), end
    )
    user_times = {*corrections.added_times, *(t for s in statements for t in (s.start, s.end))}
    snapped_times: list[float] = []
    own_times: list[float] = []
    for time in sorted(user_times):
        if (index := find_nearest_index(detected, time, SAME_TIME_SECONDS)) is not None:
            snapped_times.append(detected[index])
        elif not own_times or time - own_times[-1] > SAME_TIME_SECONDS:
            own_times.append(time)
    # A stated edge is the user's time for a change detected nearby. An added boundary is not.
    stated_edges = [time for time in own_times if time not in corrections.added_times]
    kept_times = [time for time in detected if find_nearest_index(stated_edges, time) is None]
    times = (*snapped_times, *own_times, *kept_times)
    margin = SAME_TIME_SECONDS
    cuts = {start, end, *(time for time in times if start + margin < time < end - margin)}
    return [
        Piece(Span(timeline, first, last), find_statement(statements, (first + last) / 2))
        for first, last in pairwise(sorted(cuts))
    ]


def find_nearest_index(
    sorted_times: Sequence[float], timestamp: float, tolerance: float = MATCH_TOLERANCE_SECONDS
) -> int | None:
    """Return the index of the nearest time within `tolerance` seconds of `timestamp`."""
    next_index = bisect_left(sorted_times, timestamp)
    indices = range(max(next_index - 1, 0), min(next_index + 1, len(sorted_times)))
    distances = {index: abs(sorted_times[index] - timestamp) for index in indices}
    index = min(distances, key=distances.__getitem__, default=None)
    return index if index is not None and distances[index] < tolerance else None


def _join_equal_statements(statements: list[Correction]) -> list[Correction]:
    joined: list[Correction] = []
    for statement in statements:
        previous = joined[-1] if joined else None
        if (
            previous
            and (previous.kind, previous.place_id) == (statement.kind, statement.place_id)
            and statement.start - previous.end < SAME_TIME_SECONDS
        ):
            joined[-1] = statement._replace(start=previous.start)
        else:
            joined.append(statement)
    return joined


def _extend_open_statements(
    statements: list[Correction], change_times: list[float], run_end: float
) -> list[Correction]:
    extended = []
    for index, statement in enumerate(statements):
        if statement.is_open:
            next_change = change_times[bisect_left(change_times, statement.end) :][:1]
            next_start = [later.start for later in statements[index + 1 : index + 2]]
            statement = statement._replace(end=min([run_end, *next_change, *next_start]))
        extended.append(statement)
    return extended


def find_statement(statements: list[Correction], timestamp: float) -> Correction | None:
    index = bisect_right(statements, timestamp, key=lambda statement: statement.start) - 1
    return statements[index] if index >= 0 and timestamp < statements[index].end else None
