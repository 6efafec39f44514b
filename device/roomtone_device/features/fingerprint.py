"""The fingerprint: the fine spectrum of a minute's background.

A room's hums and resonances are narrower than a Bark band, and a bag, a codec or another
microphone changes only the smooth envelope. After Tarzia, Dinda, Dick and Memik, "Indoor
Localization without Infrastructure using the Acoustic Background Spectrum", MobiSys 2011.

It is one mean over the quietest blocks, with no phase and no order in time, so it holds no words.
"""

import numpy as np
from numpy.typing import NDArray

from roomtone_device.features.spectrum import POWER_FLOOR, Float32Array, power_to_db

BLOCK_SAMPLES = 1600  # 0.1 s, so the bins are 10 Hz apart.
_BINS = slice(4, 708)  # 40 to 7,070 Hz: resamplers and codecs attenuate what is above.
BIN_COUNT = _BINS.stop - _BINS.start
MIN_FINGERPRINT_SECONDS = 20
"""A shorter frame has no fingerprint: a mean of so few blocks could show a single syllable."""
_FLOOR_DB = -140
STEP_DB = 0.5  # Below the random error of a bin, so that averaging recovers finer differences.

_HANN_WINDOW = np.hanning(BLOCK_SAMPLES + 1)[:-1]
_TAPER = (_HANN_WINDOW * np.sqrt(2 / np.sum(_HANN_WINDOW**2))).astype(np.float32)


def compute_fingerprint(samples: Float32Array, block_indices: NDArray[np.intp]) -> bytes:
    """Return the mean power spectrum of those blocks of `samples`, as one byte for each bin."""
    whole_blocks = samples[: len(samples) // BLOCK_SAMPLES * BLOCK_SAMPLES]
    blocks = whole_blocks.reshape(-1, BLOCK_SAMPLES)[block_indices]
    blocks *= _TAPER
    power = np.square(np.abs(np.fft.rfft(blocks, norm="ortho")[:, _BINS])).mean(0)
    steps = (power_to_db(power + POWER_FLOOR) - _FLOOR_DB) / STEP_DB
    return np.rint(steps).clip(0, 255).astype(np.uint8).tobytes()


def decode_fingerprints(data: bytes) -> Float32Array:
    """Return the levels in dBFS, shape (n, BIN_COUNT), of n concatenated fingerprints."""
    steps = np.frombuffer(data, np.uint8).reshape(-1, BIN_COUNT)
    levels: Float32Array = steps * np.float32(STEP_DB) + np.float32(_FLOOR_DB)
    return levels


def validate_fingerprint(data: bytes) -> None:
    if len(data) != BIN_COUNT:
        raise ValueError(f"the fingerprint has {len(data)} bytes; expected {BIN_COUNT}")
