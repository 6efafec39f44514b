"""Removes what a recorder adds to every fingerprint, which would otherwise join its places."""

import numpy as np
from numpy.typing import NDArray

from roomtone.detection.fine_structure import compute_fine_structure, compute_masked_structures
from roomtone_device.features.spectrum import Float32Array

_HUM_WIDTH_BINS = 5
_MIN_HUM_DB = 1
_MIN_PATTERN_SPANS = 7


def remove_recorder_signature(
    spectra: Float32Array, is_different: NDArray[np.bool_]
) -> Float32Array:
    """Return the fine structure of `spectra[0]`, without what a recorder's `spectra` share.

    Those that are `is_different` come from spans with other band levels. With none, what they share
    may be the place. A codec's pattern is what three quarters of them have, and is subtracted.
    """
    if not (different_count := int(is_different.sum())):
        return compute_fine_structure(spectra[0])
    mask = _compute_hum_mask(spectra, is_different)
    if different_count < _MIN_PATTERN_SPANS:
        return np.asarray(compute_masked_structures(spectra[:1], mask)[0], np.float32)
    structures = compute_masked_structures(spectra, mask)
    ordered, index = np.sort(np.ascontiguousarray(structures.T)), len(spectra) // 4
    pattern = np.maximum(ordered[:, index], 0) + np.minimum(ordered[:, -1 - index], 0)
    return np.asarray(structures[0] - pattern, np.float32)


def _compute_hum_mask(spectra: Float32Array, is_different: NDArray[np.bool_]) -> Float32Array:
    """Return 0 for the bins of a hum: a narrow peak of the minimum that a different span has too.

    Loud places mask a hum, but no place is quieter than it.
    """
    rows = np.vstack([spectra.min(0), spectra[is_different]])
    # A morphological opening removes the peaks that are narrower than its width.
    margin = _HUM_WIDTH_BINS - 1
    baseline = rows.take(np.arange(-margin, rows.shape[1] + margin), 1, mode="clip")
    for extremum in (np.minimum, np.maximum):
        for _ in range(margin):
            baseline = extremum(baseline[:, 1:], baseline[:, :-1])
    is_peak = rows - baseline >= _MIN_HUM_DB
    return np.asarray(~(is_peak[0] & is_peak[1:].any(0)), np.float32)
