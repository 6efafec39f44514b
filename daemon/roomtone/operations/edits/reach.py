"""Describes the guesses that an edit changed, beyond what it stated."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from roomtone.common.times import format_duration
from roomtone.storage.episodes import find_episode_before
from roomtone.storage.places import get_place_names
from roomtone.storage.segments import list_segments_before
from roomtone.storage.timelines import TIME_EPSILON, Span
lazy from roomtone.pipeline.places.assigner import Revision

_MAX_LISTED_PLACES = 3


class _Outcome(NamedTuple):
    place: str
    is_gained: bool


def describe_reach(db: sqlite3.Connection, revisions: Iterable[Revision]) -> str:
    """Return a sentence for each place that gained or lost guesses; empty if none did."""
    names, latest = get_place_names(db), dict[Span, Revision]()
    for revision in revisions:  # One edit may revise a segment more than once.
        first = latest.get(revision.span, revision)
        latest[revision.span] = revision._replace(old_place_id=first.old_place_id)
    spans_by_outcome = defaultdict[_Outcome, list[Span]](list)
    for span, old_id, new_id in latest.values():
        if old_id is None or old_id == new_id or _is_stated(db, span):
            continue
        if old_id in names and new_id not in names:
            spans_by_outcome[_Outcome(names[old_id], is_gained=False)].append(span)
        else:
            spans_by_outcome[_Outcome(names.get(new_id, f"place {new_id}"), True)].append(span)
    outcomes = sorted(spans_by_outcome.items(), key=lambda item: -_sum_seconds(item[1]))
    sentences = [_describe_outcome(db, *item) for item in outcomes[:_MAX_LISTED_PLACES]]
    if remainder := [span for _, spans in outcomes[_MAX_LISTED_PLACES:] for span in spans]:
        sentences.append(f"Other guesses changed for {format_duration(_sum_seconds(remainder))}.")
    return " ".join(sentences)


def format_visit_count(count: int) -> str:
    return "1 visit" if count == 1 else f"{count} visits"


def _describe_outcome(db: sqlite3.Connection, outcome: _Outcome, spans: list[Span]) -> str:
    count = len({find_episode_before(db, s.timeline, s.start + TIME_EPSILON) for s in spans})
    predicate = f"{format_duration(_sum_seconds(spans))}, {'is' if count == 1 else 'are'}"
    if outcome.is_gained:
        return f"{count} more, {predicate} now guessed to be {outcome.place}."
    return f"{format_visit_count(count)}, {predicate} no longer guessed to be {outcome.place}."


def _is_stated(db: sqlite3.Connection, span: Span) -> bool:
    """Return whether the edit went on to state the revised `span`."""
    rows = list_segments_before(db, span.timeline, (span.start + span.end) / 2, 1)
    return any(row.statement for row in rows)


def _sum_seconds(spans: Iterable[Span]) -> float:
    return sum(span.end - span.start for span in spans)
