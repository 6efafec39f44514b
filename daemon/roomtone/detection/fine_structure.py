"""The fine structure of a fingerprint: its peaks and dips, without the envelope."""

import numpy as np

from roomtone_device.features.fingerprint import BIN_COUNT, STEP_DB
from roomtone_device.features.spectrum import Float32Array

# The envelope is the mean of 110 Hz. A bag, a codec or a microphone changes little that is finer.
_ENVELOPE_KERNEL = np.ones(11, np.float32)
_ALL_BIN_COUNTS = np.correlate(np.ones(BIN_COUNT, np.float32), _ENVELOPE_KERNEL, "same")
# Subtracts the envelope, and converts a fingerprint's steps to dB.
_DETAIL_KERNEL = STEP_DB * (np.eye(11, dtype=np.float32)[5] - _ENVELOPE_KERNEL / 11)
STRUCTURE_LENGTH = BIN_COUNT - len(_DETAIL_KERNEL) + 1


def compute_fine_structure(levels: Float32Array) -> Float32Array:
    """Return the deviations of `levels`, in dB, from their envelope, limited softly to ±1 dB.

    The limit keeps one loud tone from outweighing all other bins. The shape is (BIN_COUNT,).
    """
    envelope = np.correlate(levels, _ENVELOPE_KERNEL, "same") / _ALL_BIN_COUNTS
    return np.asarray(np.tanh(levels - envelope), np.float32)


def compute_interior_structure(fingerprint: bytes) -> Float32Array:
    """As `compute_fine_structure`, for an encoded frame, and faster. It omits the outer bins."""
    steps = np.frombuffer(fingerprint, np.uint8).astype(np.float32)
    structure: Float32Array = np.tanh(np.correlate(steps, _DETAIL_KERNEL))
    return structure


def compute_masked_structures(spectra: Float32Array, mask: Float32Array) -> Float32Array:
    """As `compute_fine_structure`, for each of `spectra`, without the bins where `mask` is 0."""
    # With zeros between the rows, one correlation serves them all.
    rows = np.zeros((1 + len(spectra), BIN_COUNT + len(_ENVELOPE_KERNEL)), np.float32)
    rows[0, :BIN_COUNT], rows[1:, :BIN_COUNT] = mask, spectra * mask
    sums = np.correlate(rows.ravel(), _ENVELOPE_KERNEL, "same").reshape(rows.shape)[:, :BIN_COUNT]
    envelopes = sums[1:] / np.maximum(sums[0], 1)
    return np.asarray(mask * np.tanh(spectra - envelopes), np.float32)


def normalize_vector(vector: Float32Array) -> Float32Array:
    """Return `vector` at unit length. A zero vector stays zero."""
    return vector / max(float(vector @ vector) ** 0.5, 1e-6)
