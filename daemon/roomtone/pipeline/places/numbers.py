"""Gives each sound its place number, which it keeps however its spans are derived again.

A number is anchored to an offset in a recording, and belongs to the sound that is heard there.
"""

import sqlite3
from collections.abc import Collection
from typing import NamedTuple

from roomtone.storage import sound_spans
from roomtone.storage.places import insert_place, insert_place_anchor, list_anchored_place_ids


class _Claim(NamedTuple):
    place_id: int
    is_weak: bool
    """Whether it rests only on the number that a span had before it moved."""
    order: tuple[float, str, float]
    sound_id: int


def update_numbers(db: sqlite3.Connection, moved_ids: Collection[int]) -> list[int]:
    """Assign numbers to the sounds that gained the spans `moved_ids`. Return renumbered spans.

    A sound takes the lowest free number that it has, that is anchored in it or that its spans had.
    Where two sounds claim one number, an anchor decides, and then the earlier span.
    """
    rows = sound_spans.list_spans_by_id(db, moved_ids)
    first_rows = sound_spans.list_spans_by_id(db, {row.sound_id or 0 for row in rows})
    claims = [
        *(
            _Claim(place_id, False, row.order, row.sound_id or 0)
            for row in rows
            for place_id in list_anchored_place_ids(db, row.span)
        ),
        *(
            _Claim(row.place_id, row.id in moved_ids, row.order, row.sound_id or 0)
            for row in (*rows, *first_rows)
            if row.place_id
        ),
    ]
    numbers: dict[int, int] = {}
    taken_ids: set[int] = set()
    for place_id, _, _, sound_id in sorted(claims):
        if sound_id in numbers or place_id in taken_ids:
            continue
        holder_ids = sound_spans.list_sounds_of_place(db, place_id)
        if all(id == sound_id or id in moved_ids for id in holder_ids):
            numbers[sound_id] = place_id
            taken_ids.add(place_id)
    renumbered_ids = []
    for row in sorted(first_rows, key=lambda row: row.order):
        place_id = numbers.get(row.id) or insert_place(db)
        if place_id not in list_anchored_place_ids(db, row.span):
            insert_place_anchor(db, row.timeline, (row.start + row.end) / 2, place_id)
        renumbered_ids += sound_spans.set_sound_place(db, row.id, place_id)
    return renumbered_ids
