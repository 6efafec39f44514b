"""Edits that import a file: stays as evidence, or labels as the user's statements."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import tzinfo
from math import inf
from typing import ClassVar

from roomtone.analysis.label import Label
from roomtone.common.positions import SAME_PLACE_METRES, PositionIndex
from roomtone.importing.evidence import Evidence, Waypoint
from roomtone.operations.edits.names import MAX_NAME_LENGTH, validate_name
from roomtone.operations.edits.stay_places import insert_stays
from roomtone.pipeline.scope import Trigger
from roomtone.pipeline.stay_erasure import subtract_ranges
from roomtone.storage import stays
from roomtone.storage.corrections import insert_place_correction
from roomtone.storage.forgotten import list_forgotten_ranges
from roomtone.storage.places import find_place_id, insert_place
from roomtone.storage.segments import list_segments_overlapping
from roomtone.storage.stays import Stay
from roomtone.storage.timelines import Span
from roomtone_device.errors import RoomtoneError
lazy from roomtone.pipeline.writer import Writer

# `forget` erases whole minutes, so the remainders of one stay can differ by this much.
_EDGE_TOLERANCE_SECONDS = 61


@dataclass(frozen=True)
class ImportCounts:
    added: int = 0
    """Stays or labels."""
    known: int = 0
    removed: int = 0
    """Occurrences that the calendar has moved or cancelled since an earlier import."""
    skipped: int = 0
    suggested: int = 0
    """Places that a waypoint gave a new suggested name."""


@dataclass(frozen=True)
class _ImportFile:
    kind: ClassVar[str] = "import"
    file_name: str
    sha256: str

    def describe(self, db: sqlite3.Connection, timezone: tzinfo | None) -> str:
        return f"Imported {self.file_name}."


@dataclass(frozen=True)
class ImportStays(_ImportFile):
    evidence: Evidence

    def apply(self, writer: Writer) -> ImportCounts:
        db, evidence = writer.db, self.evidence
        forgotten = list_forgotten_ranges(db)
        parts = [part for stay in evidence.stays for part in subtract_ranges(stay, forgotten)]
        new_stays, matched_ids = [], set()
        for stay in dict.fromkeys(parts):
            nearby = stays.list_stays(db, stay.start, stay.end)
            if ids := {known.id for known in nearby if _is_duplicate(stay, known)}:
                matched_ids |= ids
            else:
                name = _clean_name(stay.suggested_name or "")
                new_stays.append(replace(stay, suggested_name=name))
        known_stays = stays.list_stays(db, -inf, inf)
        removed_ids = [
            stay.id
            for stay in known_stays
            if stay.series in evidence.series
            and stay.id not in matched_ids
            and stay.start >= evidence.window_start
        ]
        for stay_id in removed_ids:
            stays.remove_stay(db, stay_id)
        if changed_ids := removed_ids + insert_stays(db, new_stays, known_stays):
            writer.pipeline.update(stays.list_affected_spans(db, changed_ids), Trigger.EDITED)
        stays.insert_imported_file(db, self.sha256)
        return ImportCounts(
            len(new_stays),
            len(parts) - len(new_stays),
            len(removed_ids),
            evidence.skipped_count,
            _suggest_names(db, evidence.waypoints),
        )


@dataclass(frozen=True)
class ImportLabels(_ImportFile):
    """State the place of each label on each of `timelines` that has audio for it."""

    labels: Sequence[Label]
    timelines: Sequence[str]

    def apply(self, writer: Writer) -> ImportCounts:
        db, edited_spans, added_count, known_count = writer.db, [], 0, 0
        for label in self.labels:
            parts = list(self._iter_recorded_parts(db, label))
            spans = [span for span, is_known in parts if not is_known]
            for span in spans:
                place_id = find_place_id(db, label.name) or insert_place(
                    db, _validate_label_name(label)
                )
                insert_place_correction(db, "place", span, place_id, is_open=False)
            edited_spans += spans
            added_count += bool(spans)
            known_count += bool(parts) and not spans
        if not added_count + known_count:
            raise RoomtoneError(
                f"Nothing was recorded at the times in {self.file_name}. "
                "Ingest the audio first, or check the times against `roomtone episodes`."
            )
        if edited_spans:
            writer.pipeline.update(edited_spans, Trigger.EDITED)
        stays.insert_imported_file(db, self.sha256)
        skipped_count = len(self.labels) - added_count - known_count
        return ImportCounts(added_count, known_count, skipped=skipped_count)

    def _iter_recorded_parts(
        self, db: sqlite3.Connection, label: Label
    ) -> Iterator[tuple[Span, bool]]:
        """Yield the recorded span of `label` on each timeline, and whether it is stated already."""
        place_id = find_place_id(db, label.name)
        for timeline in self.timelines:
            # Exported times are rounded to the second. A last point label covers one segment.
            interior = Span(timeline, label.start + 1, max(label.end - 1, label.start + 1.5))
            if rows := list_segments_overlapping(db, interior):
                end = min(label.end, rows[-1].end) if label.end > label.start else rows[-1].end
                is_known = all(row.is_user_stated and row.place_id == place_id for row in rows)
                yield Span(timeline, max(label.start, rows[0].start), end), is_known


def _validate_label_name(label: Label) -> str:
    try:
        return validate_name(label.name)
    except RoomtoneError as error:
        raise RoomtoneError(f"Cannot import the label {label.name[:40]!r}. {error}") from None


def _is_duplicate(stay: Stay, known: Stay) -> bool:
    """Return whether `known` is the same occurrence, or a part of a track that covers `stay`."""
    if (stay.kind, stay.series, stay.location) != (known.kind, known.series, known.location):
        return False
    excess_seconds = known.start - stay.start, stay.end - known.end
    if stay.kind == "track" and stay.position and known.position:
        is_near = stay.position.measure_distance(known.position) <= SAME_PLACE_METRES
        return is_near and max(excess_seconds) <= _EDGE_TOLERANCE_SECONDS
    return max(map(abs, excess_seconds)) <= _EDGE_TOLERANCE_SECONDS


def _suggest_names(db: sqlite3.Connection, waypoints: Sequence[Waypoint]) -> int:
    """Give each stay the name of the nearest waypoint. Return how many places that changed."""
    index, place_ids = PositionIndex[str](), set()
    # OwnTracks repeats the name of a region with each position inside it.
    distinct = {(w.name, *(round(axis, 4) for axis in w.position)): w for w in waypoints}
    for waypoint in distinct.values():
        if name := _clean_name(waypoint.name):
            index.add_value(waypoint.position, name)
    for stay in stays.list_stays(db, -inf, inf) if waypoints else ():
        name = index.find_nearest(stay.position) if stay.position else None
        if name and name != stay.suggested_name:
            stays.set_suggested_name(db, stay.id, name)
            place_ids.add(stay.place_id)
    return len(place_ids)


def _clean_name(text: str) -> str | None:
    """Return `text` as a valid place name, or None. A GPS unit names its waypoints `001`."""
    with suppress(RoomtoneError):
        return validate_name(text[:MAX_NAME_LENGTH])
    return None
