"""Scoring of detected places against labelled ones, as a clustering of time."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass

import numpy as np
lazy from scipy.optimize import linear_sum_assignment

from roomtone.analysis.label import Label


@dataclass(frozen=True)
class PlaceScore:
    true_count: int
    detected_count: int
    seconds: float
    """The time that is both labelled and recorded. The other durations are parts of it."""
    matched_seconds: float
    """Under the best one-to-one mapping of detected places to true ones."""
    pure_seconds: float
    """In each detected place's most frequent true place."""
    covered_seconds: float
    """In each true place's most frequent detected place."""


def score_places(true: Sequence[Label], detected: Sequence[Label]) -> PlaceScore | None:
    """Compare the named regions of `true` and `detected`. Return None if none overlap."""
    true = [label for label in true if label.name and label.end > label.start]
    true_names, detected_names = (
        {name: index for index, name in enumerate({label.name for label in labels})}
        for labels in (true, detected)
    )
    overlaps = np.zeros((len(true_names), len(detected_names)))
    for label in true:
        for other in detected:
            if (seconds := min(label.end, other.end) - max(label.start, other.start)) > 0:
                overlaps[true_names[label.name], detected_names[other.name]] += seconds
    if not overlaps.any():
        return None
    return PlaceScore(
        int(overlaps.any(1).sum()),
        int(overlaps.any(0).sum()),
        float(overlaps.sum()),
        float(overlaps[linear_sum_assignment(overlaps, maximize=True)].sum()),
        float(overlaps.max(0).sum()),
        float(overlaps.max(1).sum()),
    )


def sum_place_scores(scores: Iterable[PlaceScore | None]) -> PlaceScore | None:
    rows = [astuple(score) for score in scores if score]
    return PlaceScore(*map(sum, zip(*rows, strict=True))) if rows else None
