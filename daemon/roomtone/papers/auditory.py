"""The second paper's twelve feature sets, and the two that it proposes as future work.

Each has 24 features per 30 ms frame, with a 15 ms hop.
"""

from collections.abc import Callable, Collection, Iterable, Iterator

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from roomtone.analysis.tables import FeatureTable
from roomtone.papers.minute_features import (
    compute_cepstra,
    compute_mel_weights,
    compute_triangular_weights,
)
from roomtone_device.features.frame import SAMPLE_RATE
from roomtone_device.features.spectrum import (
    POWER_FLOOR,
    Float32Array,
    compute_bark_weights,
    power_to_db,
)
from roomtone_device.system.parallel import map_in_threads

# Lazy, because importing scipy.signal is slow.
lazy from roomtone.papers.gammatone import apply_gammatone_filter, compute_center_frequencies

FEATURE_COUNT = 24
WINDOW_SAMPLES, HOP_SAMPLES = 480, 240
STEP_SECONDS = HOP_SAMPLES / SAMPLE_RATE
FEATURE_SETS = (
    *("mfcc", "bfb", "lfcc", "lpc", "gfcc", "gtaci"),
    *("gtfmn", "gtfsd", "gtpmn", "gtpsd", "gtpmx", "gtemx"),
    *("cochleagram", "correlogram"),
)

_BIN_HZ = np.linspace(0, SAMPLE_RATE / 2, WINDOW_SAMPLES // 2 + 1)
_WINDOW = np.hamming(WINDOW_SAMPLES + 1)[:-1].astype(np.float32)
_MEL_WEIGHTS = compute_mel_weights(40, _BIN_HZ).T
_LINEAR_WEIGHTS = compute_triangular_weights(np.linspace(0, _BIN_HZ[-1], 42), _BIN_HZ).T
_BARK_WEIGHTS = compute_bark_weights(FEATURE_COUNT, _BIN_HZ).T
_OVERLAP_FRAMES = 16  # Overlap before each chunk, long enough for the slowest filter to settle.
_CHUNK_FRAMES = 2000
# In samples: periods of 1 to 12.5 ms, which are pitches of 1,000 down to 80 Hz.
_LAG_BAND_EDGES = np.geomspace(16, 200, FEATURE_COUNT + 1).round().astype(int)


def compute_auditory_tables(
    blocks: Iterable[Float32Array], names: Collection[str]
) -> dict[str, FeatureTable]:
    """Return a table for each of the `FEATURE_SETS` in `names`, from 16 kHz mono `blocks`.

    The result is empty if the audio is shorter than one frame.
    """
    chunk_features = list(
        map_in_threads(lambda chunk: _compute_features(chunk, names), _split_into_chunks(blocks))
    )
    tables = {}
    for name in names if chunk_features else ():
        values = np.concatenate(
            [features[name][_OVERLAP_FRAMES:] for features in chunk_features], dtype=np.float64
        )
        columns = [f"{name}.{column}" for column in range(FEATURE_COUNT)]
        tables[name] = FeatureTable(
            np.arange(len(values)) * HOP_SAMPLES / SAMPLE_RATE, columns, values
        )
    return tables


def _split_into_chunks(blocks: Iterable[Float32Array]) -> Iterator[Float32Array]:
    """Yield overlapping chunks. The first is padded by reflection, to avoid a false onset."""
    overlap_samples, step_samples = _OVERLAP_FRAMES * HOP_SAMPLES, _CHUNK_FRAMES * HOP_SAMPLES
    chunk_samples = overlap_samples + step_samples + WINDOW_SAMPLES - HOP_SAMPLES
    buffered_blocks: list[Float32Array] = []
    buffered_samples = padding_samples = overlap_samples
    for block in blocks:
        buffered_blocks.append(block)
        buffered_samples += len(block)
        if buffered_samples >= chunk_samples:
            samples = np.pad(
                np.concatenate(buffered_blocks, dtype=np.float32), (padding_samples, 0), "reflect"
            )
            while len(samples) >= chunk_samples:
                yield samples[:chunk_samples]
                samples = samples[step_samples:]
            buffered_blocks, buffered_samples, padding_samples = [samples], len(samples), 0
    if buffered_samples >= overlap_samples + WINDOW_SAMPLES:
        yield np.pad(
            np.concatenate(buffered_blocks, dtype=np.float32), (padding_samples, 0), "reflect"
        )


def _compute_features(samples: Float32Array, names: Collection[str]) -> dict[str, Float32Array]:
    windowed = _split_into_frames(samples) * _WINDOW
    power = 2 * np.abs(scipy.fft.rfft(windowed)) ** 2 / (WINDOW_SAMPLES * _WINDOW @ _WINDOW)
    features = {
        "mfcc": compute_cepstra(power_to_db(power @ _MEL_WEIGHTS))[:, :FEATURE_COUNT],
        "lfcc": compute_cepstra(power_to_db(power @ _LINEAR_WEIGHTS))[:, :FEATURE_COUNT],
        "bfb": power_to_db(power @ _BARK_WEIGHTS),
    }
    if "lpc" in names:
        features["lpc"] = compute_lpc(windowed)
    channels: dict[str, list[Float32Array]] = {
        name: [] for name in names if name in _CHANNEL_FEATURES
    }
    for center_hz in compute_center_frequencies(FEATURE_COUNT) if channels else ():
        output = apply_gammatone_filter(samples, center_hz)
        for name, values in channels.items():
            values.append(_CHANNEL_FEATURES[name](output))
    for name, values in channels.items():
        # The summary correlogram has a column per lag band, and the others one per channel.
        features[name] = np.mean(values, 0) if name == "correlogram" else np.transpose(values)
    if "gfcc" in features:
        features["gfcc"] = compute_cepstra(features["gfcc"])
    return {name: features[name] for name in names}


def _split_into_frames(signal: Float32Array) -> Float32Array:
    return sliding_window_view(signal, WINDOW_SAMPLES)[::HOP_SAMPLES]


def _compute_autocorrelation(frames: NDArray[np.floating]) -> NDArray[np.floating]:
    spectrum = scipy.fft.rfft(frames, 2 * WINDOW_SAMPLES)
    return scipy.fft.irfft(spectrum * spectrum.conj())[:, :WINDOW_SAMPLES]


def compute_lpc(frames: Float32Array) -> Float32Array:
    """Return a[1..24] with x[n] ≈ Σ a[k] x[n - k] for each frame (autocorrelation method)."""
    autocorrelation = _compute_autocorrelation(frames.astype(np.float64))[:, : FEATURE_COUNT + 1]
    # Regularize: silence and pure tones give a singular matrix.
    autocorrelation[:, 0] += 1e-9 * autocorrelation[:, 0] + POWER_FLOOR
    indexes = np.arange(FEATURE_COUNT)
    toeplitz = autocorrelation[:, np.abs(np.subtract.outer(indexes, indexes))]
    return np.linalg.solve(toeplitz, autocorrelation[:, 1:, None])[..., 0].astype(np.float32)


def _estimate_period_ms(output: NDArray[np.complex64]) -> Float32Array:
    """Return the interpolated lag, in ms, of each frame's main autocorrelation peak, or 0."""
    autocorrelation = _compute_autocorrelation(_split_into_frames(output.real))
    left, middle, right = autocorrelation[:, :-2], autocorrelation[:, 1:-1], autocorrelation[:, 2:]
    heights = np.where((middle > left) & (middle >= right), middle, 0)
    # A sampled peak can be lower than its multiples, so take the first within 80% of the maximum.
    rows = np.arange(len(heights))
    columns = (heights >= 0.8 * heights.max(1, keepdims=True)).argmax(1)
    left, middle, right = left[rows, columns], middle[rows, columns], right[rows, columns]
    has_peak = heights[rows, columns] > POWER_FLOOR
    curvature = np.where(has_peak, (left - middle) + (right - middle), -1)
    lag = 1 + columns + (left - right) / (2 * curvature)
    return np.asarray(np.where(has_peak, 1000 * lag / SAMPLE_RATE, 0), np.float32)


def _compute_instantaneous_frequency(output: NDArray[np.complex64]) -> Float32Array:
    """Return frames of the instantaneous frequency in Hz, from sample-to-sample phase steps."""
    phase_steps = np.angle(output[1:] * output[:-1].conj())
    return _split_into_frames(
        np.pad(phase_steps * np.float32(SAMPLE_RATE / 2 / np.pi), (1, 0), mode="edge")
    )


def _compute_channel_correlogram(output: NDArray[np.complex64]) -> Float32Array:
    """Return the normalized autocorrelation, shape (frames, 24), averaged in each lag band.

    Half-wave rectification models the hair cells, and exposes the envelope's period.
    """
    frames = _split_into_frames(np.maximum(output.real, 0))
    autocorrelation = _compute_autocorrelation(frames - frames.mean(1, keepdims=True))
    sums = np.add.reduceat(autocorrelation[:, : _LAG_BAND_EDGES[-1]], _LAG_BAND_EDGES[:-1], 1)
    means = sums / np.diff(_LAG_BAND_EDGES)
    return np.asarray(means / (autocorrelation[:, :1] + POWER_FLOOR), np.float32)


# Each maps the complex output of one gammatone channel to one value or row per frame.
_CHANNEL_FEATURES: dict[str, Callable[[NDArray[np.complex64]], Float32Array]] = {
    "gfcc": lambda output: np.cbrt(_split_into_frames(np.abs(output)).mean(1)),
    "gtaci": _estimate_period_ms,
    "gtfmn": lambda output: _compute_instantaneous_frequency(output).mean(1),
    "gtfsd": lambda output: _compute_instantaneous_frequency(output).std(1),
    "gtpmn": lambda output: _split_into_frames(np.angle(output)).mean(1),
    "gtpsd": lambda output: _split_into_frames(np.angle(output)).std(1),
    "gtpmx": lambda output: _split_into_frames(np.angle(output)).max(1),
    "gtemx": lambda output: _split_into_frames(np.abs(output)).max(1),
    "cochleagram": lambda output: power_to_db(_split_into_frames(output.real**2).mean(1)),
    "correlogram": _compute_channel_correlogram,
}
