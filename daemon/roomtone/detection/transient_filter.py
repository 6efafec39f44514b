"""Distinguishes a temporary noise source from a short visit to another place."""

import numpy as np

from roomtone.detection.bic import Float64Array

_MAX_BACKGROUND_SQUARED_DISTANCE = 2  # In whitened units.
_MAX_BAND_DROP_DB = 2
# A louder source masks the background, and is indistinguishable from another place.
_MAX_ADDED_DB = 7.5


def is_additive_transient(
    before: Float64Array, during: Float64Array, after: Float64Array, whitener: Float64Array
) -> bool:
    """Return whether `during` is the background of `before` and `after` plus an added source.

    Each segment holds band levels in dB, shape (minutes, bands). An added source lowers no band.
    """
    median_before, median_during, median_after = (
        np.median(part, axis=0) for part in (before, during, after)
    )
    background = (median_before + median_after) / 2
    return bool(
        np.square((median_after - median_before) @ whitener).sum()
        < _MAX_BACKGROUND_SQUARED_DISTANCE
        and np.min(median_during - background) > -_MAX_BAND_DROP_DB
        and _sum_levels_db(median_during) - _sum_levels_db(background) < _MAX_ADDED_DB
    )


def _sum_levels_db(levels: Float64Array) -> float:
    return float(10 * np.log10(np.sum(10 ** (levels / 10))))
