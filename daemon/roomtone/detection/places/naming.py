"""The second level of the place model: the odds that a span is at a place that was stated.

A place's odds, against "somewhere new", depend on its own statements alone. So a statement about
one place can move a span to that place or from it, and never between two others.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from roomtone.detection.places.parameters import PlaceParameters
from roomtone.detection.places.profiles import (
    add_fingerprint_evidence,
    compute_squared_distances,
    get_reliability,
    get_variability,
)
from roomtone.detection.places.samples import FEATURE_COUNT, MAX_SAMPLE_COUNT, SpanSamples
from roomtone_device.features.spectrum import Float32Array
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY

_MIN_PARTIAL_SECONDS = 1200
_MAX_LEARNT_MINUTES = 256
_MAX_EXEMPLARS, _MAX_EXEMPLARS_PER_SOUND = 64, 8
# A place's covariance is shrunk toward this variance, with the weight of this many minutes.
_PRIOR_VARIANCE, _PRIOR_MINUTES = 2.0, 200
_BETWEEN_SPAN_FRACTION = 0.4
_KERNEL_EXPONENT, _KERNEL_EPSILON = 3, 0.05
_PRIOR_SPAN_COUNT = 3
_NOVELTY_SCALE_SOUNDS = 8
# Lower than in clustering, which has already declined to join these spans on the same evidence.
_BAND_LIMIT = -1
_TIME_OF_DAY_CONCENTRATION = 3  # Of a von Mises kernel: about two hours on each side.

MIN_CANDIDATE_PROBABILITY = 0.15
_MAX_CANDIDATES = 3
MAX_GUESS_CONFIDENCE = 0.99
"""Only a statement has a confidence of 1."""


class Observation(NamedTuple):
    """A clustered span."""

    span_id: int
    sound_id: int
    samples: SpanSamples
    profile: Float32Array
    times: tuple[float, float] | None
    """Its start and end in Unix time; None if it is undated."""


class Guess(NamedTuple):
    place_id: int
    confidence: float
    candidate_ids: tuple[int, ...]
    """The other plausible stated places, best first."""


def compute_learnt_minutes(stated_seconds: float, span_seconds: float) -> float:
    """Return the weight of a statement about part of a span. It changes seldom as the span grows.

    It is 0 for a small part, as where a typed time misses a change of sound by a few minutes.
    """
    if stated_seconds < min(span_seconds / 2, _MIN_PARTIAL_SECONDS):
        return 0
    return min(2.0 ** round(math.log2(stated_seconds / 60)), _MAX_LEARNT_MINUTES)


def select_exemplars(sound_ids: Iterable[int]) -> list[int]:
    """Return the indices of the stated spans to learn from, given their sounds, latest first."""
    counts, indices = Counter[int](), []
    for index, sound_id in enumerate(sound_ids):
        counts[sound_id] += 1
        if counts[sound_id] <= _MAX_EXEMPLARS_PER_SOUND:
            indices.append(index)
            if len(indices) == _MAX_EXEMPLARS:
                break
    return indices


class StatedPlace:
    """A kernel density over a place's stated spans, in units of how much that place varies."""

    def __init__(
        self,
        exemplars: Sequence[Observation],
        stated_minutes: Sequence[float],
        parameters: PlaceParameters,
    ) -> None:
        self._parameters = parameters
        self._span_ids = np.array([exemplar.span_id for exemplar in exemplars])
        self._sound_ids = np.array([exemplar.sound_id for exemplar in exemplars])
        # The more sounds a place was stated to have, the likelier a visit is to have yet another.
        sound_count = len(set(self._sound_ids))
        self._novelty = ((sound_count - 1) / (sound_count - 1 + _NOVELTY_SCALE_SOUNDS)) ** 2
        self._minutes = np.array(stated_minutes, np.float32)
        self._weights = np.sqrt(self._minutes)
        self._profiles = np.array([exemplar.profile for exemplar in exemplars])
        self._day_harmonics = _compute_day_harmonics(exemplars)
        means = np.array([exemplar.samples.compute_mean() for exemplar in exemplars])
        self._whitener = _estimate_whitener(exemplars, means, self._minutes)
        self._points = means @ self._whitener

    def compute_log_odds(self, observations: Sequence[Observation]) -> Float32Array:
        """Return the log odds of this place, against somewhere new, for each of `observations`.

        A span is not its own exemplar: a statement about part of it says nothing of the rest.
        """
        parameters = self._parameters
        is_other = np.not_equal.outer([o.span_id for o in observations], self._span_ids)
        is_same_sound = np.equal.outer([o.sound_id for o in observations], self._sound_ids)
        weights = is_other * self._weights
        profiles = np.array([observation.profile for observation in observations])
        shares = weights / np.maximum(weights.sum(1, keepdims=True), 1e-9)

        def add_fingerprints(log_odds: Float32Array) -> Float32Array:
            pairs = add_fingerprint_evidence(
                log_odds[:, None], profiles, self._profiles, parameters, _BAND_LIMIT
            )
            return np.asarray(np.logaddexp.reduce(pairs + np.log(shares), axis=1), np.float32)

        with np.errstate(divide="ignore"):  # No exemplar gives odds of 0.
            bands = (
                parameters.place_bias
                + parameters.distance_weight * self._compute_closeness(observations, shares)
                + parameters.variability_weight * get_variability(profiles)
                + parameters.time_of_day_weight * self._compute_time_evidence(observations, weights)
            )
            similar_sound, new_sound = add_fingerprints(bands), bands + np.log(self._novelty)
            same_sound_minutes = (is_same_sound & is_other) @ self._minutes
            # A sound that was clustered without a fingerprint may hold several places.
            exponents = parameters.same_sound_weight + get_reliability(profiles)
            same_sound = exponents * np.log(same_sound_minutes)
            # The clustering has already weighed a fingerprint that disagrees.
            same_sound += np.maximum(add_fingerprints(np.zeros_like(same_sound)), 0)
        return np.asarray(np.logaddexp.reduce([same_sound, similar_sound, new_sound]), np.float32)

    def _compute_closeness(
        self, observations: Sequence[Observation], shares: Float32Array
    ) -> Float32Array:
        """Return minus the logarithm of a soft minimum of squared distances, averaged by minute."""
        counts = np.array([len(observation.samples.rows) for observation in observations])
        rows = np.concatenate([observation.samples.rows for observation in observations])
        distances = compute_squared_distances(rows @ self._whitener, self._points)
        kernel = (distances + _KERNEL_EPSILON) ** -_KERNEL_EXPONENT
        closeness = np.log(np.vecdot(kernel, shares.repeat(counts, axis=0))) / _KERNEL_EXPONENT
        return np.asarray(np.add.reduceat(closeness, counts.cumsum() - counts) / counts, np.float32)

    def _compute_time_evidence(
        self, observations: Sequence[Observation], weights: Float32Array
    ) -> Float32Array:
        """Return the log ratio of the place's use at these times of day to an even use."""
        ratios = np.maximum(1 + _compute_day_harmonics(observations) @ self._day_harmonics.T, 0.1)
        usage = np.vecdot(ratios, weights) + _PRIOR_SPAN_COUNT
        return np.asarray(np.log(usage / (weights.sum(1) + _PRIOR_SPAN_COUNT)), np.float32)


def choose_place(
    log_odds: Mapping[int, float], own_place_id: int, cluster_confidence: float
) -> Guess:
    """Return the likeliest stated place if it beats somewhere new, or else the sound's own place.

    `log_odds` is by place id. `cluster_confidence` is the probability of the span's cluster.
    """
    odds = {place_id: math.exp(min(value, 50)) for place_id, value in sorted(log_odds.items())}
    total = 1 + sum(odds.values())
    ranking = sorted(odds, key=odds.__getitem__, reverse=True)
    if ranking and odds[ranking[0]] > 1:
        place_id, confidence = ranking[0], odds[ranking[0]] / total
    else:
        place_id = own_place_id
        confidence = (cluster_confidence + odds.get(place_id, 0)) / total
    candidate_ids = [
        id for id in ranking if id != place_id and odds[id] / total >= MIN_CANDIDATE_PROBABILITY
    ]
    confidence = min(round(confidence, 2), MAX_GUESS_CONFIDENCE)
    return Guess(place_id, confidence, tuple(candidate_ids[:_MAX_CANDIDATES]))


def _estimate_whitener(
    exemplars: Sequence[Observation], means: Float32Array, minutes: Float32Array
) -> Float32Array:
    """Return a projection in which a minute of the place has a mean squared deviation of 1."""
    identity = np.eye(FEATURE_COUNT)
    residuals = np.concatenate(
        [exemplar.samples.rows - mean for exemplar, mean in zip(exemplars, means, strict=True)]
    ).astype(np.float64)
    within = residuals.T @ residuals + _PRIOR_MINUTES * _PRIOR_VARIANCE * identity
    within /= len(residuals) - len(exemplars) + _PRIOR_MINUTES
    weights = np.minimum(minutes / MAX_SAMPLE_COUNT, 1).astype(np.float64)
    offsets = means - weights @ means / weights.sum()
    degrees_of_freedom = weights.sum() - weights @ weights / weights.sum()
    between = (offsets.T * weights) @ offsets / (degrees_of_freedom + _PRIOR_SPAN_COUNT)
    covariance = within + _BETWEEN_SPAN_FRACTION * between
    whitener = np.linalg.inv(np.linalg.cholesky(covariance)).T
    return np.asarray(whitener / math.sqrt(FEATURE_COUNT), np.float32)


def _compute_day_harmonics(observations: Sequence[Observation]) -> Float32Array:
    """Return vectors whose products are the time-of-day kernel of two spans, less its mean of 1.

    They are the kernel's Fourier series, averaged over each span. An undated span has zeros.
    """
    days = np.array([o.times or (0, SECONDS_PER_DAY) for o in observations]) / SECONDS_PER_DAY
    orders = np.arange(1, len(_DAY_COEFFICIENTS) + 1)
    harmonics = np.exp(2j * np.pi * days.mean(1, keepdims=True) * orders)
    harmonics *= np.sinc(np.diff(days) * orders) * np.sqrt(_DAY_COEFFICIENTS)
    return np.asarray(np.hstack([harmonics.real, harmonics.imag]), np.float32)


def _compute_day_coefficients() -> Float32Array:
    kernel = np.exp(_TIME_OF_DAY_CONCENTRATION * np.cos(np.linspace(0, 2 * np.pi, 24, False)))
    return np.asarray(2 * np.fft.rfft(kernel).real[1:5] / kernel.sum(), np.float32)


_DAY_COEFFICIENTS = _compute_day_coefficients()
