"""Minute-to-minute standard deviations within one place: the only trained parameters.

Band levels are decomposed by a DCT across the bands into overall level, spectral tilt and finer
detail. Level and tilt vary widely within a place and detail varies little, so detail discriminates
between places. `bench/accuracy/train_priors.py` prints the trained values.
"""

import numpy as np

from roomtone_device.features.frame import BAND_COUNT

_cosines = np.cos(np.pi / BAND_COUNT * np.outer(np.arange(BAND_COUNT) + 0.5, np.arange(BAND_COUNT)))
DCT_BASIS = _cosines / np.linalg.norm(_cosines, axis=0)
"""The orthonormal DCT-II: `levels @ DCT_BASIS` gives the coefficients."""

_TRAINED_DEVIATION_DB = (
    7.69, 2.84, 1.71, 0.94, 0.71, 0.55, 0.39, 0.34, 0.29, 0.23, 0.22,
    0.19, 0.16, 0.13, 0.12, 0.10, 0.08, 0.07, 0.06, 0.05, 0.05,
)  # fmt: skip
# Added in quadrature, so that differences below this level never count as evidence.
_DEVIATION_FLOOR_DB = 0.32

DCT_DEVIATION_DB = np.hypot(_TRAINED_DEVIATION_DB, _DEVIATION_FLOOR_DB)
"""The standard deviation of each DCT coefficient of `quiet_db`."""
ENTROPY_DEVIATION = 0.010
"""The standard deviation of a band's `quiet_entropy`."""
