"""The place model's input: a sample of the minutes of a span between two changes of sound."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from roomtone.detection.priors import DCT_BASIS, DCT_DEVIATION_DB, ENTROPY_DEVIATION
from roomtone_device.features.fingerprint import BIN_COUNT, decode_fingerprints
from roomtone_device.features.frame import BAND_COUNT, Frame
from roomtone_device.features.spectrum import Float32Array

MAX_SAMPLE_COUNT = 16
_MODULATION_TERM_COUNT = 8
# The columns of a row, each in units of its usual deviation between the minutes of one place.
LEVEL_COLUMNS = slice(0, BAND_COUNT)
"""The DCT of `quiet_db`."""
ENTROPY_COLUMNS = slice(BAND_COUNT, 2 * BAND_COUNT)
"""`quiet_entropy`. The DCT of the logarithm of `deviation_db` follows."""
FEATURE_COUNT = 2 * BAND_COUNT + _MODULATION_TERM_COUNT

_MODULATION_FLOOR_DB = 0.3  # Keeps the logarithm finite for a constant signal.
_MODULATION_DEVIATION = 0.1
_MAX_FEATURE = 1000  # Far above any audio's. An invalid frame must not overflow float16.
_TRIM_DIVISOR = 6  # One sample in this many is left out of the mean at each extreme.
_SPECTRUM_STEP_DB = 1 / 128


@dataclass(frozen=True, slots=True, eq=False)
class SpanSamples:
    rows: Float32Array
    """Shape (1 to MAX_SAMPLE_COUNT, FEATURE_COUNT)."""
    fingerprint_count: int
    spectrum: Float32Array | None
    """The mean of those fingerprints in dB, shape (BIN_COUNT,); None if there are none."""

    def compute_mean(self) -> Float32Array:
        """Return the trimmed mean of the rows, which a brief noise does not move."""
        trim_count = len(self.rows) // _TRIM_DIVISOR
        kept_rows = np.sort(self.rows, axis=0)[trim_count : len(self.rows) - trim_count]
        return np.asarray(kept_rows.sum(0) / len(kept_rows), np.float32)

    @classmethod
    def decode(cls, data: bytes) -> Self:
        """Read the output of `encode_samples`."""
        row_count, fingerprint_count = data[:2]
        rows = np.ndarray((row_count, FEATURE_COUNT), "<f2", data, 2)
        spectrum = None
        if fingerprint_count:
            steps = np.frombuffer(data, "<i2", BIN_COUNT, 2 + rows.nbytes)
            spectrum = steps * np.float32(_SPECTRUM_STEP_DB)
        return cls(rows.astype(np.float32), fingerprint_count, spectrum)


def select_evenly[Item](items: Sequence[Item]) -> list[Item]:
    """Return up to MAX_SAMPLE_COUNT of `items`, spread over all of them."""
    count = min(len(items), MAX_SAMPLE_COUNT)
    return [items[(2 * index + 1) * len(items) // (2 * count)] for index in range(count)]


def encode_samples(frames: Sequence[Frame]) -> bytes:
    """Return the stored form of 1 to MAX_SAMPLE_COUNT `frames`: two counts, rows and spectrum."""
    levels, entropies, deviations = (
        np.array([frame[name] for frame in frames])
        for name in ("quiet_db", "quiet_entropy", "deviation_db")
    )
    modulation = np.log(np.abs(deviations) + _MODULATION_FLOOR_DB)
    rows = np.hstack(
        [
            levels @ DCT_BASIS / DCT_DEVIATION_DB,
            entropies / ENTROPY_DEVIATION,
            modulation @ DCT_BASIS[:, :_MODULATION_TERM_COUNT] / _MODULATION_DEVIATION,
        ]
    )
    fingerprints = [frame.fingerprint for frame in frames if frame.fingerprint]
    data = bytes([len(frames), len(fingerprints)])
    data += rows.clip(-_MAX_FEATURE, _MAX_FEATURE).astype("<f2").tobytes()
    if fingerprints:
        spectrum = decode_fingerprints(b"".join(fingerprints)).mean(0)
        data += np.rint(spectrum / _SPECTRUM_STEP_DB).astype("<i2").tobytes()
    return data
