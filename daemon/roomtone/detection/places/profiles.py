"""Profiles, the summaries by which sounds are compared, and the evidence that two are one sound.

A profile is a vector of PROFILE_LENGTH. A weighted mean of profiles is a profile too.
"""

import math
from collections.abc import Iterable

import numpy as np

from roomtone.detection.fine_structure import normalize_vector
from roomtone.detection.places.parameters import PlaceParameters
from roomtone.detection.places.samples import ENTROPY_COLUMNS, LEVEL_COLUMNS, SpanSamples
from roomtone.detection.priors import DCT_BASIS, DCT_DEVIATION_DB
from roomtone_device.features.fingerprint import BIN_COUNT
from roomtone_device.features.frame import BAND_COUNT
from roomtone_device.features.spectrum import Float32Array

_LEVEL_TERM_COUNT = 11  # The fingerprint has the finer detail.
_FILTER_TERM_COUNT = 3  # A recorder or a bag changes the gain, the tilt and the curvature.
_PASSBAND = slice(4, 15)  # About 400 to 3,400 Hz, which every microphone and speech codec passes.

_FINE = slice(0, BIN_COUNT)
_BANDS = slice(_FINE.stop, _FINE.stop + _LEVEL_TERM_COUNT + BAND_COUNT)
_UNFILTERED = slice(
    _BANDS.stop, _BANDS.stop + _PASSBAND.stop - _PASSBAND.start - _FILTER_TERM_COUNT
)
_RELIABILITY, _VARIABILITY, _WEIGHT = range(_UNFILTERED.stop, _UNFILTERED.stop + 3)
PROFILE_LENGTH = _WEIGHT + 1

_BIN_VARIANCE = 0.155  # In dB², of one minute's fingerprint of steady noise: 4.34² / 120 blocks.
_MIN_SQUARED_DISTANCE = 0.1  # Limits the evidence from two identical spans.
_PRIOR_MINUTES = 3  # At the usual variance, for a span that is too short to show its own.
_MAX_CLUSTER_WEIGHT = 30  # About eight visits, so that a cluster follows a slow change.
# The fine structure is divided by its local magnitude, so that every frequency range counts.
_MAGNITUDE_KERNEL, _MIN_LOCAL_VARIANCE = np.ones(61, np.float32), 0.05
# Room modes and machines lie below about 1 kHz, and vary least between visits.
_BIN_WEIGHTS = 1 + np.exp(-np.arange(BIN_COUNT, dtype=np.float32) / 100)


def compute_band_profile(samples: SpanSamples, parameters: PlaceParameters) -> Float32Array:
    """Return a span's profile without its fingerprint."""
    profile, mean = np.zeros(PROFILE_LENGTH, np.float32), samples.compute_mean()
    levels = mean[LEVEL_COLUMNS]
    bands = np.concatenate([levels[:_LEVEL_TERM_COUNT], mean[ENTROPY_COLUMNS]])
    bands[:_FILTER_TERM_COUNT] *= parameters.coarse_weight
    profile[_BANDS], profile[_UNFILTERED] = bands, levels @ _UNFILTERED_PROJECTION
    row_count, offsets = len(samples.rows), (samples.rows - mean)[:, :_LEVEL_TERM_COUNT]
    scatter = float(np.vdot(offsets, offsets)) / _LEVEL_TERM_COUNT
    profile[_VARIABILITY] = math.log((scatter + _PRIOR_MINUTES) / (row_count - 1 + _PRIOR_MINUTES))
    profile[_WEIGHT] = row_count**0.5
    return _round_profile(profile)


def add_fine_structure(
    band_profile: Float32Array, structure: Float32Array, fingerprint_count: int
) -> Float32Array:
    """Return the profile with `structure`, which is from a mean of that many fingerprints."""
    profile = band_profile.copy()
    # The bins of a hum are 0, and must not raise the weight of the few between them.
    energies, counts = (
        np.correlate(row, _MAGNITUDE_KERNEL, "same")
        for row in (np.square(structure), np.asarray(structure != 0, np.float32))
    )
    variance = energies / np.maximum(counts, 1)
    profile[_FINE] = normalize_vector(
        _BIN_WEIGHTS * structure / np.sqrt(variance + _MIN_LOCAL_VARIANCE)
    )
    # The expected cosine with the true structure: 0 for a background that has no tones.
    noise = _BIN_VARIANCE * np.count_nonzero(structure) / fingerprint_count
    profile[_RELIABILITY] = (1 - noise / max(float(structure @ structure), noise, 1e-9)) ** 0.5
    return _round_profile(profile)


def merge_profiles(cluster_profile: Float32Array, profile: Float32Array) -> Float32Array:
    weight = cluster_profile[_WEIGHT] + profile[_WEIGHT]
    merged = cluster_profile + profile[_WEIGHT] / weight * (profile - cluster_profile)
    merged[_WEIGHT] = min(weight, _MAX_CLUSTER_WEIGHT)
    return _round_profile(merged)


def encode_profile(profile: Float32Array) -> bytes:
    return profile.astype("<f2").tobytes()


def decode_profiles(encoded: Iterable[bytes]) -> Float32Array:
    """Return shape (len(encoded), PROFILE_LENGTH)."""
    return np.frombuffer(b"".join(encoded), "<f2").reshape(-1, PROFILE_LENGTH).astype(np.float32)


def get_reliability(profiles: Float32Array) -> Float32Array:
    """Return how clear each fingerprint is, from 0 to 1. It is 0 if there is none."""
    return profiles[:, _RELIABILITY]


def get_variability(profiles: Float32Array) -> Float32Array:
    """Return the logarithm of the variance between each sound's minutes, relative to the usual."""
    return profiles[:, _VARIABILITY]


def add_fingerprint_evidence(
    band_log_odds: Float32Array,
    profiles: Float32Array,
    references: Float32Array,
    parameters: PlaceParameters,
    band_limit: float = 1.25,
) -> Float32Array:
    """Return the log odds, shape (len(profiles), len(references)), with the fingerprints too.

    Each of `profiles` is that of one span. A pair that lacks a fingerprint keeps `band_log_odds`.
    Otherwise those are limited softly to `band_limit`, since two rooms can have the same levels.
    """
    structures = references[:, _FINE]
    lengths = np.sqrt(np.vecdot(structures, structures))
    cosines = profiles[:, _FINE] @ structures.T / np.maximum(lengths, 1e-6)
    reliability = profiles[:, _RELIABILITY, None] * references[:, _RELIABILITY]
    penalty = parameters.fingerprint_weight * parameters.fingerprint_threshold
    excess = np.logaddexp(0, band_log_odds - band_limit)
    evidence = parameters.fingerprint_weight * cosines - reliability * (penalty + excess)
    return np.asarray(band_log_odds + evidence, np.float32)


def compute_match_log_odds(
    profiles: Float32Array, references: Float32Array, parameters: PlaceParameters
) -> Float32Array:
    """Return the log odds, shaped as above, of the same sound against a new one."""
    filtered = _compute_closeness(profiles, references, _UNFILTERED)
    log_odds = np.logaddexp(
        compute_band_log_odds(profiles, references, parameters),
        parameters.filtered_bias + parameters.band_weight * filtered,
    )
    variability = get_variability(profiles)[:, None] + get_variability(references)
    log_odds += parameters.variability_weight / 2 * variability
    return add_fingerprint_evidence(log_odds, profiles, references, parameters)


def compute_band_log_odds(
    profiles: Float32Array, references: Float32Array, parameters: PlaceParameters
) -> Float32Array:
    """As `compute_match_log_odds`, from the band features as they were recorded."""
    closeness = _compute_closeness(profiles, references, _BANDS)
    return parameters.match_bias + parameters.band_weight * closeness


def compute_squared_distances(first: Float32Array, second: Float32Array) -> Float32Array:
    """Return shape (n, m) for points of shapes (n, k) and (m, k)."""
    a, b = first.astype(np.float64), second.astype(np.float64)  # The terms nearly cancel.
    distances = np.vecdot(a, a)[:, None] + np.vecdot(b, b) - 2 * a @ b.T
    return np.asarray(np.maximum(distances, 0), np.float32)


def _compute_closeness(first: Float32Array, second: Float32Array, columns: slice) -> Float32Array:
    distances = compute_squared_distances(first[:, columns], second[:, columns])
    mean_squares = distances / (columns.stop - columns.start)
    return np.asarray(-np.log(mean_squares + _MIN_SQUARED_DISTANCE), np.float32)


def _round_profile(profile: Float32Array) -> Float32Array:
    """Round to the stored precision, so that a restart continues with the same values."""
    return profile.astype(np.float16).astype(np.float32)


def _build_unfiltered_projection() -> Float32Array:
    """Return a whitening map from `LEVEL_COLUMNS` to what no smooth filter changes."""
    to_passband = (DCT_BASIS * DCT_DEVIATION_DB).T[:, _PASSBAND]
    filters = np.vander(np.linspace(-1, 1, to_passband.shape[1]), _FILTER_TERM_COUNT)
    detail = to_passband @ np.linalg.svd(filters).U[:, _FILTER_TERM_COUNT:]
    return np.asarray(np.linalg.qr(detail).Q, np.float32)


_UNFILTERED_PROJECTION = _build_unfiltered_projection()
