"""Short-time spectra, and their energy and entropy in bands (Ellis & Lee 2004, section 3.1)."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from roomtone_device.features.frame import BAND_COUNT, SAMPLE_RATE

Float32Array = NDArray[np.float32]

WINDOW_SAMPLES = 400  # 25 ms
HOP_SAMPLES = 160  # 10 ms
_OVERLAP_SAMPLES = WINDOW_SAMPLES - HOP_SAMPLES
BIN_HZ = np.arange(WINDOW_SAMPLES // 2 + 1) * SAMPLE_RATE / WINDOW_SAMPLES
# Added to every bin to keep the logarithm finite. It is 20 dB below 16-bit quantisation noise.
POWER_FLOOR = 1e-14
# Bark filter weights below -40 dB are zeroed, because denormal products are slow.
_MIN_WEIGHT = 1e-4
_BANDS_PER_GROUP = 8  # The width of a vector register.
_WINDOWS_PER_BATCH = 600  # Small enough for the CPU cache.

_HANN_WINDOW = np.hanning(WINDOW_SAMPLES + 1)[:-1]
# Scaled so that the bins of a window sum to the signal's mean square, giving levels in dBFS.
_TAPER = (_HANN_WINDOW * np.sqrt(2 / np.sum(_HANN_WINDOW**2))).astype(np.float32)


def compute_power_spectra(samples: Float32Array) -> Iterator[Float32Array]:
    """Yield power spectra in batches of shape (windows, 201), with one window per hop.

    Each batch overwrites the previous one. The DC offset is removed. The last windows are padded
    by reflection, so a frame does not depend on the next minute.
    """
    window_count, mean = len(samples) // HOP_SAMPLES, samples.mean()
    padding = np.pad(samples[-WINDOW_SAMPLES:], (0, _OVERLAP_SAMPLES), "reflect")
    padding = padding[-_OVERLAP_SAMPLES:] - mean
    # Reused buffers stay in the CPU cache.
    centred = np.empty(_WINDOWS_PER_BATCH * HOP_SAMPLES + _OVERLAP_SAMPLES, np.float32)
    windows = sliding_window_view(centred, WINDOW_SAMPLES)[::HOP_SAMPLES]
    tapered = np.empty(windows.shape, np.float32)
    spectra = np.empty((len(windows), len(BIN_HZ)), np.complex64)
    for start_index in range(0, window_count, _WINDOWS_PER_BATCH):
        count = min(_WINDOWS_PER_BATCH, window_count - start_index)
        batch = samples[start_index * HOP_SAMPLES :][: len(centred)]
        np.subtract(batch, mean, out=centred[: len(batch)])
        remainder = centred[len(batch) :][:_OVERLAP_SAMPLES]
        remainder[:] = padding[: len(remainder)]
        np.multiply(windows[:count], _TAPER, out=tapered[:count])
        # Importing scipy.fft takes longer than transforming an hour of audio with numpy.
        # numpy computes in float32 only if `norm` is given.
        np.fft.rfft(tapered[:count], norm="ortho", out=spectra[:count])
        power = tapered.reshape(-1)[: count * len(BIN_HZ)].reshape(count, -1)
        np.square(np.abs(spectra[:count], out=power), out=power)
        power += POWER_FLOOR
        yield power


def hertz_to_bark(hertz: NDArray[np.float64]) -> NDArray[np.float64]:
    return 6 * np.arcsinh(hertz / 600)


def compute_bark_weights(
    bands: int = BAND_COUNT, hertz: NDArray[np.float64] = BIN_HZ
) -> Float32Array:
    """Return critical-band filters (Hermansky 1990), evenly spaced in Bark: shape (bands, bins).

    Each is flat over one Bark, and falls by 10 dB per Bark below and 25 dB per Bark above.
    """
    bark = hertz_to_bark(hertz)
    centre_distance = bark - np.linspace(0, bark[-1], bands)[:, None]
    decades = np.where(centre_distance < 0, 1.0, 2.5) * np.maximum(np.abs(centre_distance) - 0.5, 0)
    weights = 10.0**-decades
    return np.asarray(np.where(weights < _MIN_WEIGHT, 0, weights), np.float32)


class _BandGroup(NamedTuple):
    bands: slice
    bins: slice
    weights: Float32Array


def _group_bands(weights: NDArray[np.float64]) -> list[_BandGroup]:
    """Split `weights`, shape (bins, bands), into blocks, from the highest band down.

    Adjacent bands cover only some of the bins, so this halves the multiplications.
    """
    groups = []
    for stop in range(weights.shape[1], 0, -_BANDS_PER_GROUP):
        bands = slice(max(0, stop - _BANDS_PER_GROUP), stop)
        is_used = weights[:, bands].any(1)
        bins = slice(int(is_used.argmax()), len(is_used) - int(is_used[::-1].argmax()))
        groups.append(_BandGroup(bands, bins, weights[bins, bands].astype(np.float32, "C")))
    return groups


def _apply_filters(spectra: Float32Array, groups: list[_BandGroup]) -> Float32Array:
    sums = np.empty((len(spectra), max((g.bands.stop for g in groups), default=0)), np.float32)
    for bands, bins, weights in groups:
        np.matmul(spectra[:, bins], weights, out=sums[:, bands])
    return sums


class Filterbank:
    """Computes the energy and the spectral entropy of each band from power spectra."""

    def __init__(self, weights: Float32Array) -> None:
        """Precompute the matrices for `weights`, which has shape (bands, bins)."""
        weights_64 = weights.astype(np.float64).T
        w_ln_w = weights_64 * np.log(np.where(weights_64 > 0, weights_64, 1))
        weight_sums = weights_64.sum(0)
        self._flat_entropy = (np.log(weight_sums) - w_ln_w.sum(0) / weight_sums).astype(np.float32)
        self._weights, self._w_ln_w = _group_bands(weights_64), _group_bands(w_ln_w)

    def compute_energy(self, power: Float32Array) -> Float32Array:
        """Return A, shape (n, bands): A[n, j] is the sum over k of w[j, k] `power`[n, k]."""
        return _apply_filters(power, self._weights)

    def compute_energy_and_entropy(self, power: Float32Array) -> tuple[Float32Array, Float32Array]:
        """Return energy A and entropy H, each (n, bands), of the spectra X = `power`, (n, bins).

        H is -sum p ln p with p = w X / A, divided by its value for a flat spectrum. The expansion
        ln A - (sum (w ln w) X + sum w (X ln X)) / A needs one logarithm per bin.
        """
        x_ln_x = np.log(power)
        x_ln_x *= power
        energy = _apply_filters(power, self._weights)
        terms = _apply_filters(power, self._w_ln_w)
        terms += _apply_filters(x_ln_x, self._weights)
        terms /= energy
        entropy = np.log(energy)
        entropy -= terms
        entropy /= self._flat_entropy
        return energy, entropy


def power_to_db(energy: Float32Array) -> Float32Array:
    # numpy vectorises `log` on more CPUs than `log10`.
    level: Float32Array = np.log(np.maximum(energy, POWER_FLOOR))
    level *= 10 / math.log(10)
    return level
