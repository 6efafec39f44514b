"""Edits of places: naming, unnaming and merging."""

import re
import sqlite3
import unicodedata
from dataclasses import dataclass
from datetime import tzinfo
from typing import ClassVar

from roomtone.operations.edits.reach import format_visit_count
from roomtone.operations.edits.statements import pin_segments
from roomtone.pipeline.scope import Trigger
from roomtone.storage import places
from roomtone.storage.episodes import republish_latest_episode
from roomtone.storage.place_audio import list_places_without_audio
from roomtone.storage.segments import list_place_segments
from roomtone_device.errors import RoomtoneError
lazy from roomtone.pipeline.writer import Writer

MAX_NAME_LENGTH = 100
# Letters and symbols that are drawn as blank space.
_BLANK_CHARACTERS = "\u115f\u1160\u3164\uffa0\u2800"
_DIRECTION_OVERRIDES = re.compile("[\u202a-\u202e\u2066-\u2069]")


@dataclass(frozen=True)
class NamePlace:
    """Name a place, or merge it into the place that has `name`. Returns the resulting id."""

    kind: ClassVar[str] = "name"
    place_id: int
    name: str

    def describe(self, db: sqlite3.Connection, timezone: tzinfo | None) -> str:
        if merge := self._find_merge(db):
            return merge.describe(db, timezone)
        return f"Named {describe_place(db, self.place_id)} “{validate_name(self.name)}”."

    def describe_visits(self, db: sqlite3.Connection) -> str:
        return f"Named {format_visit_count(places.count_visits(db, self.place_id))}."

    def apply(self, writer: Writer) -> int:
        if merge := self._find_merge(writer.db):
            return merge.apply(writer)
        was_named = self.place_id in places.get_place_names(writer.db)
        places.set_place_name(writer.db, self.place_id, validate_name(self.name))
        if not was_named:  # The user has seen these visits, so the model must not move them.
            spans = pin_segments(writer.db, list_place_segments(writer.db, self.place_id))
            writer.pipeline.update(spans, Trigger.EDITED)
        republish_latest_episode(writer.db, self.place_id)
        return self.place_id

    def _find_merge(self, db: sqlite3.Connection) -> MergePlaces | None:
        existing_id = places.find_place_id(db, validate_name(self.name))
        if existing_id is None or existing_id == self.place_id:
            return None
        return MergePlaces((self.place_id,), existing_id)


@dataclass(frozen=True)
class UnnamePlace:
    """Remove a place's name. It keeps its visits."""

    kind: ClassVar[str] = "name"
    place_id: int

    def describe(self, db: sqlite3.Connection, timezone: tzinfo | None) -> str:
        return f"Removed the name of {describe_place(db, self.place_id)}."

    def apply(self, writer: Writer) -> int:
        if self.place_id not in places.get_place_names(writer.db):
            raise RoomtoneError(f"Place {self.place_id} has no name.")
        places.set_place_name(writer.db, self.place_id, None)
        republish_latest_episode(writer.db, self.place_id)
        return self.place_id


@dataclass(frozen=True)
class MergePlaces:
    """Merge `place_ids` into `target_id`, which is returned."""

    kind: ClassVar[str] = "merge"
    place_ids: tuple[int, ...]
    target_id: int

    def describe(self, db: sqlite3.Connection, timezone: tzinfo | None) -> str:
        merged = " and ".join(describe_place(db, place_id) for place_id in self.place_ids)
        return f"Merged {merged} into {describe_place(db, self.target_id)}."

    def describe_visits(self, db: sqlite3.Connection) -> str:
        count = sum(places.count_visits(db, place_id) for place_id in set(self.place_ids))
        return f"Merged {format_visit_count(count)} into {describe_place(db, self.target_id)}."

    def apply(self, writer: Writer) -> int:
        db, target_id = writer.db, self.target_id
        if target_id in self.place_ids:
            raise RoomtoneError(f"Cannot merge place {target_id} into itself.")
        without_audio = list_places_without_audio(db)
        if len({id in without_audio for id in (*self.place_ids, target_id)}) > 1:
            raise RoomtoneError(
                "Only some of these places keep audio. "
                "Give them the same setting with `roomtone place-audio` first."
            )
        is_named = target_id in places.get_place_names(db)
        rows = [] if is_named else list_place_segments(db, target_id)
        for place_id in dict.fromkeys(self.place_ids):
            rows += list_place_segments(db, place_id)
            places.merge_place(db, place_id, target_id)
        pin_segments(db, rows, target_id)
        writer.pipeline.update([row.span for row in rows], Trigger.EDITED)
        republish_latest_episode(db, target_id)
        return target_id


def describe_place(db: sqlite3.Connection, place_id: int) -> str:
    """Return the place's quoted name or its number. Raise RoomtoneError if it does not exist."""
    name = places.get_place_names(db).get(places.resolve_place_id(db, str(place_id)))
    return f"“{name}”" if name else f"place {place_id}"


def validate_name(text: str) -> str:
    """As `validate_visible_name`, for a place."""
    name = validate_visible_name(text)
    if re.fullmatch(r"(place ?)?[0-9]+", name, re.IGNORECASE):
        raise RoomtoneError(f"The name {name!r} would be read as a place number. Add a word.")
    return name


def validate_visible_name(text: str) -> str:
    """Return `text` in its stored form, or raise RoomtoneError if it cannot be a name."""
    name = places.normalize_name(text)
    categories = {unicodedata.category(c) for c in name if c not in _BLANK_CHARACTERS}
    is_visible = any(category[0] in "LNPS" for category in categories)
    has_control_code = categories & {"Cc", "Cs"} or _DIRECTION_OVERRIDES.search(name)
    if not is_visible or has_control_code or len(name) > MAX_NAME_LENGTH:
        raise RoomtoneError(
            f"A name must have 1 to {MAX_NAME_LENGTH} characters, at least one of them visible, "
            "and no control codes."
        )
    return name
