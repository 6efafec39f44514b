"""The one-minute representations of Ellis & Lee (2004), section 3."""

from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from roomtone.analysis.band_tables import DETECTOR_FEATURES, SILENT_LEVEL_DB
from roomtone.analysis.tables import FeatureTable
from roomtone_device.audio.silence import find_signal_ranges
from roomtone_device.features.frame import BAND_COUNT, FRAME_SECONDS, PAPER_STATISTICS, SAMPLE_RATE
from roomtone_device.features.framer import (
    MinuteBuffer,
    compute_band_features,
    compute_energy_statistics,
    compute_entropy_statistics,
)
from roomtone_device.features.spectrum import (
    BIN_HZ,
    HOP_SAMPLES,
    Filterbank,
    Float32Array,
    compute_bark_weights,
    compute_power_spectra,
    power_to_db,
)
from roomtone_device.system.parallel import map_in_threads

MODULATION_EDGES_HZ = (0.5, 1, 2, 4, 8, 16, 32)
# The statistics of a shorter final row are too noisy to compare with full minutes.
_MIN_FINAL_ROW_SAMPLES = 20 * SAMPLE_RATE


def compute_linear_weights(band_count: int, bin_count: int = len(BIN_HZ)) -> Float32Array:
    """Return rectangular filters of nearly equal width, shape (`band_count`, `bin_count`)."""
    return np.eye(band_count, dtype=np.float32)[:, np.arange(bin_count) * band_count // bin_count]


def compute_triangular_weights(
    corners_hz: NDArray[np.float64], bin_hz: NDArray[np.float64]
) -> Float32Array:
    """Return a triangle per three consecutive `corners_hz`, shape (corners - 2, bins)."""
    peaks = np.eye(len(corners_hz))[1:-1]
    return np.array([np.interp(bin_hz, corners_hz, peak) for peak in peaks], np.float32)


def compute_mel_weights(band_count: int, bin_hz: NDArray[np.float64] = BIN_HZ) -> Float32Array:
    """Return triangular filters that are evenly spaced in ln(1 + f / 700 Hz)."""
    return compute_triangular_weights(
        700 * np.expm1(np.linspace(0, np.log1p(bin_hz[-1] / 700), band_count + 2)), bin_hz
    )


def compute_cepstra(levels: Float32Array) -> Float32Array:
    """Return the DCT of each row of `levels`, scaled so that coefficient 0 is the row's mean."""
    transform: Float32Array = scipy.fft.dct(levels, norm="ortho") / levels.shape[1] ** 0.5
    return transform


def compute_modulation_spectrum(energy: Float32Array) -> Float32Array:
    """Return each band's modulation power, in dB, per octave of `MODULATION_EDGES_HZ`.

    `energy` has shape (windows, bands), and the result (octaves * bands,). Sinusoidal modulation of
    depth m gives m² / 2 at any gain.
    """
    amplitude = np.sqrt(energy)
    spectrum = scipy.fft.rfft(amplitude / amplitude.mean(0) - 1, axis=0, norm="forward")
    power = 2 * np.abs(spectrum) ** 2
    edges = np.searchsorted(
        np.fft.rfftfreq(len(energy), HOP_SAMPLES / SAMPLE_RATE), MODULATION_EDGES_HZ
    )
    return power_to_db(np.concatenate([power[low:high].sum(0) for low, high in pairwise(edges)]))


_BAND_WEIGHTS = {
    f"{scale}{bands}": weights(bands)
    for scale, weights in (("linear", compute_linear_weights), ("bark", compute_bark_weights))
    for bands in (21, 42)
}
_COEFFICIENT_COUNTS = {"mfcc21": 21, "mfcc40": 40}
_MEL_WEIGHTS = np.ascontiguousarray(compute_mel_weights(40).T)

BASES = (*_BAND_WEIGHTS, *_COEFFICIENT_COUNTS)
# Entropy is defined for bands, and not for cepstral coefficients.
PUBLISHED_REPRESENTATIONS = tuple(
    f"{base}.{statistic}"
    for base in BASES
    for statistic in PAPER_STATISTICS
    if base in _BAND_WEIGHTS or "entropy" not in statistic
)
REPRESENTATIONS = (*PUBLISHED_REPRESENTATIONS, *(f"{base}.modulation" for base in _BAND_WEIGHTS))


def compute_minute_tables(
    blocks: Iterable[Float32Array], names: Collection[str]
) -> dict[str, FeatureTable]:
    """Return a table for each of the `REPRESENTATIONS` in `names`, from 16 kHz mono `blocks`.

    Each table has one row per minute. The result is empty if there are no samples.
    """
    rows = list(
        map_in_threads(_FeatureExtractor(names).compute_features, _split_into_minutes(blocks))
    )
    times = FRAME_SECONDS * np.arange(len(rows), dtype=np.float64)
    return {
        name: FeatureTable(
            times,
            [f"{name}.{column}" for column in range(len(rows[0][name]))],
            np.array([row[name] for row in rows], np.float64),
        )
        for name in (names if rows else ())
    }


def _split_into_minutes(blocks: Iterable[Float32Array]) -> Iterator[Float32Array]:
    buffer, min_samples = MinuteBuffer(), 0
    for block in blocks:
        for samples in buffer.push(block):
            min_samples = _MIN_FINAL_ROW_SAMPLES
            yield samples
    yield from (samples for samples in buffer.flush() if len(samples) >= min_samples)


def _compute_detector_features(
    samples: Float32Array, quiet_level: Float32Array | None
) -> Float32Array:
    """Return the `quiet_db` of the longest part of `samples` that is not digital silence.

    `quiet_level` is that of all `samples`, if it has been computed.
    """
    indices = max(find_signal_ranges(samples), key=len, default=None)
    if not indices:
        return np.full(BAND_COUNT, SILENT_LEVEL_DB, np.float32)
    if quiet_level is not None and len(indices) == len(samples):
        return quiet_level
    return compute_band_features(samples[indices.start : indices.stop]).quiet_level


class _FeatureExtractor:
    """Computes only the bases that `names` need, with their filters stacked in one filterbank."""

    def __init__(self, names: Collection[str]) -> None:
        self._names = names
        bases = {name.partition(".")[0] for name in names}
        self._has_only_frame_bands = bases == {"bark21"}
        self._cepstral_bases = [base for base in _COEFFICIENT_COUNTS if base in bases]
        self._band_slices: dict[str, slice] = {}
        weights = np.empty((0, len(BIN_HZ)), np.float32)
        for base in filter(bases.__contains__, _BAND_WEIGHTS):
            self._band_slices[base] = slice(len(weights), len(weights) + len(_BAND_WEIGHTS[base]))
            weights = np.vstack([weights, _BAND_WEIGHTS[base]])
        self._filterbank = Filterbank(weights)

    def compute_features(self, samples: Float32Array) -> dict[str, Float32Array]:
        if self._has_only_frame_bands:
            frame_bands = compute_band_features(samples)
            energy, level, entropy = frame_bands.energy, frame_bands.level, frame_bands.entropy
            quiet_level = frame_bands.quiet_level
        else:
            batches = (
                (*self._filterbank.compute_energy_and_entropy(power), power @ _MEL_WEIGHTS)
                for power in compute_power_spectra(samples)
            )
            energy, entropy, mel = map(np.concatenate, zip(*batches, strict=True))
            level, quiet_level = power_to_db(energy), None

        features = {}
        if DETECTOR_FEATURES in self._names:
            features[DETECTOR_FEATURES] = _compute_detector_features(samples, quiet_level)
        statistics = [
            *compute_energy_statistics(energy, level),
            *compute_entropy_statistics(entropy),
        ]
        for base, bands in self._band_slices.items():
            for statistic, values in zip(PAPER_STATISTICS, statistics, strict=True):
                features[f"{base}.{statistic}"] = values[bands]
            if f"{base}.modulation" in self._names:
                features[f"{base}.modulation"] = compute_modulation_spectrum(energy[:, bands])
        if self._cepstral_bases:
            level = compute_cepstra(power_to_db(mel))
            # As in the paper, the linear statistics are of the exponentiated coefficients.
            statistics = compute_energy_statistics(
                np.exp(level * np.float32(np.log(10) / 10)), level
            )
            for base in self._cepstral_bases:
                for statistic, values in zip(PAPER_STATISTICS, statistics, strict=False):
                    features[f"{base}.{statistic}"] = values[: _COEFFICIENT_COUNTS[base]]
        return features
