"""Praat TextGrid files, through praatio."""

from collections.abc import Sequence
from pathlib import Path

from praatio.textgrid import openTextgrid
from praatio.utilities.constants import INTERVAL_TIER
from praatio.utilities.textgrid_io import getTextgridAsStr

from roomtone.analysis.label import PLACE_TIER, Label, Tiers


def read_tiers(path: Path) -> Tiers:
    """Read the interval and point tiers of `path`, without the intervals that have no text."""
    grid = openTextgrid(str(path), True, reportingMode="silence", duplicateNamesMode="rename")
    tiers: Tiers = {}
    for tier in grid.tiers:
        if tier.tierType != INTERVAL_TIER:
            tiers[tier.name] = [Label(time, time, name) for time, name in tier.entries]
            continue
        labels = [Label(*entry) for entry in tier.entries]
        # Boundaries that were placed without typing any text are all that such a tier states.
        is_unnamed = len(labels) > 1 and not any(label.name for label in labels)
        tiers[tier.name] = [label for label in labels if label.name or is_unnamed]
    return tiers


def format_labels(labels: Sequence[Label], duration_seconds: float) -> str:
    """Return a long-format TextGrid with one interval tier from 0 to `duration_seconds`."""
    extent = {"xmin": 0, "xmax": duration_seconds}
    entries = [(label.start, label.end, label.name) for label in labels]
    tier = {"class": INTERVAL_TIER, "name": PLACE_TIER, "entries": entries, **extent}
    return str(getTextgridAsStr({"tiers": [tier], **extent}, "long_textgrid", True))
