"""A named region or point of a recording."""

import unicodedata
from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class Label:
    """A region, or a point if `start` equals `end`.

    Times are seconds from the start of the recording, or Unix timestamps if the file has dates.
    """

    start: float
    end: float
    name: str


type Tiers = dict[str, list[Label]]
"""The labels of each tier of an annotation file, by tier name."""

PLACE_TIER = "place"


def fold_name(name: str) -> str:
    """Return a key that is equal for names that differ only in letter case or Unicode form."""
    return unicodedata.normalize("NFKC", name).casefold()
