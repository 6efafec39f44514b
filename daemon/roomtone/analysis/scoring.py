"""Scoring of detected boundaries against true ones, after Ellis & Lee (2004), sections 2 and 5."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, dataclass

import numpy as np

from roomtone.analysis.label import Label
from roomtone.analysis.matching import count_matches
from roomtone.analysis.segment import Boundary

Segmenter = Callable[[float], list[Boundary]]  # Maps a penalty to the detected boundaries.

FALSE_ALARM_RATE = 0.02  # A specificity of 98%.
# Base-2 exponents of the penalties in a sweep, densest near the knee of the ROC curve.
PENALTY_EXPONENTS = (-6, -5, -4, -3, -2.5, *(quarter / 4 for quarter in range(-8, 12)), 3, 4, 5, 6)


@dataclass(frozen=True)
class Score:
    """The duration and boundary counts of a trial. A ratio with a zero denominator is None."""

    minutes: float
    true_count: int
    detected_count: int
    matched_count: int

    @property
    def precision(self) -> float | None:
        return self.matched_count / self.detected_count if self.detected_count else None

    @property
    def recall(self) -> float | None:
        """The paper's sensitivity."""
        return self.matched_count / self.true_count if self.true_count else None

    @property
    def f1(self) -> float | None:
        total_count = self.true_count + self.detected_count
        return 2 * self.matched_count / total_count if total_count else None

    @property
    def false_per_hour(self) -> float:
        return 60 * (self.detected_count - self.matched_count) / self.minutes

    @property
    def false_alarm_rate(self) -> float:
        """1 - specificity: false boundaries per minute that has no true boundary."""
        return (self.detected_count - self.matched_count) / max(1, self.minutes - self.true_count)


@dataclass(frozen=True)
class Trial:
    """One labelled recording that can be segmented at any penalty."""

    segmenter: Segmenter
    minutes: float
    true_times: Sequence[float]
    labels: Sequence[Label]

    def compute_score(self, penalty: float, tolerance: float) -> Score:
        return self.score_boundaries(self.segmenter(penalty), tolerance)

    def compute_curve(self, tolerance: float) -> list[Score]:
        """Return the score at each of `PENALTY_EXPONENTS`."""
        scores: list[Score] = []
        for exponent in PENALTY_EXPONENTS:
            is_exhausted = scores and not scores[-1].detected_count
            scores.append(
                scores[-1] if is_exhausted else self.compute_score(2**exponent, tolerance)
            )
        return scores

    def score_boundaries(self, boundaries: Sequence[Boundary], tolerance: float) -> Score:
        detected_times = [boundary.offset for boundary in boundaries]
        return Score(
            self.minutes,
            len(self.true_times),
            len(detected_times),
            count_matches(self.true_times, detected_times, tolerance),
        )


def sum_scores(scores: Iterable[Score]) -> Score:
    return Score(*map(sum, zip(*map(astuple, scores), strict=True)))


def sweep_penalties(
    trials: Sequence[Trial],
    tolerance: float,
    stop_rate: float = 0,
) -> list[Score]:
    """Return the summed score at each penalty 2**exponent, for `PENALTY_EXPONENTS`.

    Stop at the first penalty of at least 1 whose false alarm rate is at most `stop_rate`.
    """
    scores = []
    for exponent in PENALTY_EXPONENTS:
        scores.append(sum_scores(trial.compute_score(2.0**exponent, tolerance) for trial in trials))
        if exponent >= 0 and scores[-1].false_alarm_rate <= stop_rate:
            break
    return scores


def compute_roc_curve(scores: Iterable[Score]) -> tuple[list[float], list[float]]:
    """Return the false alarm rates and sensitivities of the Pareto-optimal `scores`."""
    points = sorted((score.false_alarm_rate, -(score.recall or 0)) for score in scores)
    curve = {0.0: 0.0}  # An infinite penalty detects nothing.
    for rate, negated_recall in points:
        if -negated_recall > max(curve.values()):
            curve[rate] = -negated_recall
    return list(curve), list(curve.values())


def compute_sensitivity(scores: Iterable[Score]) -> float:
    """Return the sensitivity at 98% specificity, interpolated on the ROC curve of `scores`."""
    return float(np.interp(FALSE_ALARM_RATE, *compute_roc_curve(scores)))
