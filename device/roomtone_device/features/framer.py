"""Conversion of a sample stream to one frame per minute."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roomtone_device.features.fingerprint import MIN_FINGERPRINT_SECONDS, compute_fingerprint
from roomtone_device.features.frame import (
    BAND_COUNT,
    FRAME_SAMPLES,
    SAMPLE_RATE,
    STATISTICS,
    TRACK_FLOOR_DB,
    Frame,
)
from roomtone_device.features.spectrum import (
    HOP_SAMPLES,
    Filterbank,
    Float32Array,
    compute_bark_weights,
    compute_power_spectra,
    power_to_db,
)
from roomtone_device.features.speech import (
    BLOCKS_PER_SECOND,
    compute_speech_mask,
    compute_speech_scores,
)

_BARK_FILTERBANK = Filterbank(compute_bark_weights())
_WINDOWS_PER_BLOCK = 10  # Blocks of 0.1 s.
_BLOCKS_PER_QUIET_BLOCK = 5  # The quietest fifth of the blocks gives the quiet_* statistics.
MIN_FRAME_SAMPLES = _WINDOWS_PER_BLOCK * HOP_SAMPLES

type FrameFunction = Callable[[Float32Array, float], Frame]
"""`compute_frame` or `compute_level_frame`."""


class Framer:
    """Computes frames from 16 kHz mono samples in ±1, independently of the input block sizes."""

    def __init__(self, start: float = 0.0) -> None:
        self._start = start
        self._minute_buffer = MinuteBuffer()

    def push(self, samples: ArrayLike) -> list[Frame]:
        """Append `samples` and return the frames that they complete."""
        return [self._compute_next_frame(minute) for minute in self._minute_buffer.push(samples)]

    def flush(self) -> list[Frame]:
        """Return a frame for the buffered partial minute, if it has at least 0.1 s."""
        return [self._compute_next_frame(minute) for minute in self._minute_buffer.flush()]

    def _compute_next_frame(self, samples: Float32Array) -> Frame:
        frame = compute_frame(samples, self._start)
        self._start += frame.seconds
        return frame


class MinuteBuffer:
    """Regroups sample blocks of any length into whole minutes."""

    def __init__(self) -> None:
        self._buffer = np.empty(FRAME_SAMPLES, np.float32)
        self._sample_count = 0

    def push(self, samples: ArrayLike) -> list[Float32Array]:
        block = np.asarray(samples)
        if block.ndim != 1 or block.dtype.kind != "f":
            raise ValueError(
                f"Samples must be one channel of floats within ±1, not {block.dtype} of shape "
                f"{block.shape}. Average the channels, and divide 16-bit samples by 32768."
            )
        minutes = []
        while len(block):
            chunk = block[: FRAME_SAMPLES - self._sample_count]
            self._buffer[self._sample_count : self._sample_count + len(chunk)] = chunk
            self._sample_count += len(chunk)
            block = block[len(chunk) :]
            if self._sample_count == FRAME_SAMPLES:
                minutes += self.flush()
        return minutes

    def flush(self) -> list[Float32Array]:
        minute = self._buffer[: self._sample_count]
        self._buffer, self._sample_count = np.empty(FRAME_SAMPLES, np.float32), 0
        return [minute] if len(minute) >= MIN_FRAME_SAMPLES else []


class BandFeatures(NamedTuple):
    """The short-time features of up to a minute. The last axis of each array is the band."""

    seconds: float
    energy: Float32Array
    level: Float32Array
    entropy: Float32Array
    block_level: Float32Array
    quiet_level: Float32Array
    quiet_entropy: Float32Array
    quiet_indices: NDArray[np.intp]

    def compute_speech_scores(self) -> Float32Array:
        return compute_speech_scores(self.level, self.entropy, self.quiet_level)


def compute_frame(samples: Float32Array, start: float = 0.0) -> Frame:
    """Compute the frame of 0.1 to 60 s of 16 kHz `samples`, with no state from other frames."""
    bands = compute_band_features(samples)
    statistics = [
        *compute_energy_statistics(bands.energy, bands.level),
        *compute_entropy_statistics(bands.entropy),
        bands.quiet_level,
        bands.quiet_entropy,
    ]
    track = _compute_track(bands.block_level)
    speech_mask = compute_speech_mask(bands.compute_speech_scores())
    fingerprint = _compute_optional_fingerprint(samples, bands.quiet_indices)
    return Frame(start, bands.seconds, np.array(statistics), track, speech_mask, fingerprint)


def compute_level_frame(samples: Float32Array, start: float = 0.0) -> Frame:
    """Compute only what the detector reads. Statistics other than `quiet_db` are NaN."""
    batches = map(_BARK_FILTERBANK.compute_energy, compute_power_spectra(samples))
    level = power_to_db(np.concatenate(list(batches)))
    block_level = _compute_group_means(level, _WINDOWS_PER_BLOCK)
    statistics = np.full((len(STATISTICS), BAND_COUNT), np.nan, np.float32)
    quiet_indices = _find_quiet_blocks(block_level)
    statistics[STATISTICS.index("quiet_db")] = block_level[quiet_indices].mean(0)
    track = _compute_track(block_level)
    fingerprint = _compute_optional_fingerprint(samples, quiet_indices)
    return Frame(start, len(samples) / SAMPLE_RATE, statistics, track, None, fingerprint)


def compute_band_features(samples: Float32Array) -> BandFeatures:
    batches = map(_BARK_FILTERBANK.compute_energy_and_entropy, compute_power_spectra(samples))
    energy, entropy = map(np.concatenate, zip(*batches, strict=True))
    level = power_to_db(energy)
    block_level = _compute_group_means(level, _WINDOWS_PER_BLOCK)
    block_entropy = _compute_group_means(entropy, _WINDOWS_PER_BLOCK)
    quiet_indices = _find_quiet_blocks(block_level)
    return BandFeatures(
        len(samples) / SAMPLE_RATE,
        energy,
        level,
        entropy,
        block_level,
        block_level[quiet_indices].mean(0),
        block_entropy[quiet_indices].mean(0),
        quiet_indices,
    )


def compute_energy_statistics(energy: Float32Array, level: Float32Array) -> list[Float32Array]:
    """Return µlin, σlin, σlin/µlin, µdB and σdB per column. `level` is `energy` in dB."""
    mean, deviation = _compute_mean_and_deviation(energy)
    return [
        power_to_db(mean),
        power_to_db(deviation),
        deviation / mean,
        *_compute_mean_and_deviation(level),
    ]


def compute_entropy_statistics(entropy: Float32Array) -> list[Float32Array]:
    """Return µH and σH/µH per column of `entropy`, which has shape (windows, bands)."""
    mean, deviation = _compute_mean_and_deviation(entropy)
    return [mean, np.divide(deviation, np.maximum(mean, 1e-6), dtype=np.float32)]


def _find_quiet_blocks(block_level: Float32Array) -> NDArray[np.intp]:
    return np.argsort(block_level.mean(1))[: max(1, len(block_level) // _BLOCKS_PER_QUIET_BLOCK)]


def _compute_optional_fingerprint(
    samples: Float32Array, quiet_indices: NDArray[np.intp]
) -> bytes | None:
    is_long_enough = len(samples) >= MIN_FINGERPRINT_SECONDS * SAMPLE_RATE
    return compute_fingerprint(samples, quiet_indices) if is_long_enough else None


def _compute_track(block_level: Float32Array) -> NDArray[np.uint8]:
    second_level = _compute_group_means(block_level, BLOCKS_PER_SECOND)
    return np.rint(2 * (second_level - TRACK_FLOOR_DB)).clip(0, 255).astype(np.uint8)


def _compute_mean_and_deviation(rows: Float32Array) -> tuple[Float32Array, Float32Array]:
    # On narrow arrays, a vector product is several times faster than `mean`.
    weights = np.full(len(rows), 1 / len(rows), np.float32)
    mean = weights @ rows
    return mean, np.sqrt(weights @ np.square(rows - mean))


def _compute_group_means(rows: Float32Array, group_size: int) -> Float32Array:
    """Return the mean of each complete group of `group_size` rows."""
    groups = rows[: len(rows) // group_size * group_size].reshape(-1, group_size, rows.shape[1])
    return np.full(group_size, 1 / group_size, np.float32) @ groups
