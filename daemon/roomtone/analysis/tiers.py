"""Reads the annotation files that have tiers, and selects one tier."""

import re
from collections.abc import Iterable
from pathlib import Path
lazy from difflib import SequenceMatcher

from roomtone.analysis.label import PLACE_TIER, Label, Tiers, fold_name
from roomtone_device.errors import RoomtoneError
lazy from roomtone.analysis.formats import eaf, rttm, textgrid

FORMAT_NAMES_BY_SUFFIX = {".textgrid": "TextGrid", ".eaf": "EAF", ".rttm": "RTTM"}
_MAX_SECONDS = 1e10
_MIN_MISSPELLING_SIMILARITY = 0.75  # One wrong letter in four.
_MAX_LISTED_TIERS = 20


def read_tiers(path: Path) -> Tiers:
    """Read `path`, whose suffix is in `FORMAT_NAMES_BY_SUFFIX`."""
    format_name = FORMAT_NAMES_BY_SUFFIX[path.suffix.lower()]
    if not path.stat().st_size:
        raise RoomtoneError(f"{path} is empty. Save it again from the program that made it.")
    module = textgrid if format_name == "TextGrid" else eaf if format_name == "EAF" else rttm
    try:
        tiers: Tiers = module.read_tiers(path)
        for label in (label for labels in tiers.values() for label in labels):
            if not 0 <= label.start <= label.end < _MAX_SECONDS:
                raise ValueError(f"a label runs from {label.start} s to {label.end} s")
    except OSError:
        raise
    except Exception as error:  # The libraries raise many types, including Exception itself.
        raise RoomtoneError(
            f"{path} is not a valid {format_name} file ({str(error).strip()[:200]}). "
            "Save it again from the program that made it, as UTF-8 text."
        ) from None
    return tiers


def select_tier(path: Path, tiers: Tiers, tier: str | None, recording_name: str) -> str:
    """Return the name of the tier to read, which has labels.

    `tier` defaults to the one named `place`, `places` or `recording_name`, or else the only one
    with labels.
    """
    names = [name for name, labels in tiers.items() if labels]
    if not names:
        raise RoomtoneError(f"{path} contains no labels. Annotate at least one region or point.")
    if tier is None:
        default_names = (PLACE_TIER, f"{PLACE_TIER}s", recording_name.lower())
        defaults = [name for name in tiers if name and name.lower() in default_names]
        matches = [name for name in defaults if tiers[name]] or defaults or names
        if len(matches) > 1:
            raise RoomtoneError(
                f"{path} has several tiers: {_format_names(names)}. Name only one of them "
                f"`{PLACE_TIER}`, or give --tier to `evaluate` or `study`."
            )
        tier = matches[0]
    if tier not in names:
        raise make_missing_tier_error(path, tier, names)
    return tier


def make_missing_tier_error(path: Path, tier: str, names: Iterable[str]) -> RoomtoneError:
    listing = _format_names(names)
    advice = f"Give --tier with one of: {listing}." if listing else "Omit --tier."
    return RoomtoneError(f"{path} has no labels in a tier {tier!r}. {advice}")


def reject_misspelled_tier(path: Path, tiers: Tiers, tier: str) -> None:
    """Raise if another of `tiers` has nearly the name `tier`, and fits between its labels.

    A text file repeats the name on each row, so a typing error moves that row to a new tier.
    """
    for name, labels in tiers.items():
        if name == tier or not labels or not _is_misspelling(name, tier):
            continue
        if not _has_overlap(labels, tiers[tier]):
            raise RoomtoneError(
                f"{path} has the tiers {_format_names(tiers)}, and {name[:40]!r} seems to be "
                f"another spelling of {tier[:40]!r}. Spell them alike, or remove one."
            )


def _is_misspelling(name: str, tier: str) -> bool:
    name, tier = fold_name(name[:100]), fold_name(tier[:100])
    if name != tier and re.sub(r"[\W_]*\d+", "", name) == re.sub(r"[\W_]*\d+", "", tier):
        return False  # Numbered tiers, such as speaker1 and speaker2.
    return SequenceMatcher(None, name, tier).ratio() >= _MIN_MISSPELLING_SIMILARITY


def _has_overlap(labels: list[Label], other_labels: list[Label]) -> bool:
    """Return whether one of `labels` overlaps one of `other_labels`."""
    latest_ends = [0.0, 0.0]
    sides = enumerate((labels, other_labels))
    for label, side in sorted((label, side) for side, items in sides for label in items):
        if label.start < latest_ends[1 - side]:
            return True
        latest_ends[side] = max(latest_ends[side], label.end)
    return False


def _format_names(names: Iterable[str]) -> str:
    return ", ".join(repr(name[:40]) for name in list(names)[:_MAX_LISTED_TIERS])
