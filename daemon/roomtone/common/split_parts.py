"""Derives the starts of the files of a split recording, which all state the same start. No I/O."""

from collections.abc import Mapping, Sequence
from datetime import UTC
from pathlib import PurePath
from typing import NamedTuple

from roomtone_device.timestamps.clock_time import get_fold_timestamps
lazy from roomtone_device.timestamps.filenames import parse_filename


class Part(NamedTuple):
    key: str
    number: int
    origin: float | None
    seconds: float
    is_user_dated: bool


def concatenate_parts(parts: Sequence[Part]) -> dict[str, float | None]:
    """Return, by key, the origin of each later one of the sorted `parts`: the previous part's end.

    It is None while that end is unknown.
    """
    origins: dict[str, float | None] = {}
    end_by_number: dict[int, float | None] = {}
    for part in parts:
        origin = part.origin
        if not part.is_user_dated and part.number > parts[0].number:
            origin = origins[part.key] = end_by_number.get(part.number - 1)
        end_by_number[part.number] = origin + part.seconds if origin and part.seconds else None
    return origins


def offset_pieces_by_name(start: float, paths: Mapping[str, str]) -> dict[str, float]:
    """Return, by key, the origin of each later piece that inherited the tag `start`.

    The offsets are differences between the times in `paths`, so their timezone does not matter.
    """
    name_times = {
        key: get_fold_timestamps(parsed.interpretations[0], UTC)[0]
        for key, path in paths.items()
        if (parsed := parse_filename(PurePath(path).stem)) and parsed.interpretations
    }
    first_time = min(name_times.values(), default=0)
    return {key: start + time - first_time for key, time in name_times.items() if time > first_time}
