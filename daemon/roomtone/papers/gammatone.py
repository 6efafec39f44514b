"""A bank of complex fourth-order gammatone filters: equation 1 of the second paper."""

import numpy as np
from numpy.typing import NDArray
from scipy.signal import sosfilt

from roomtone_device.features.frame import SAMPLE_RATE
from roomtone_device.features.spectrum import Float32Array

_EAR_Q, _MIN_BANDWIDTH_HZ = (
    9.26449,
    24.7,
)  # The ERB at frequency f is _MIN_BANDWIDTH_HZ + f / _EAR_Q.


def compute_center_frequencies(
    channel_count: int, min_hz: float = 50, max_hz: float = 7000
) -> NDArray[np.float64]:
    """Return `channel_count` frequencies in Hz, equally spaced on the ERB scale."""
    shift = _EAR_Q * _MIN_BANDWIDTH_HZ
    return np.geomspace(min_hz + shift, max_hz + shift, channel_count) - shift


def apply_gammatone_filter(samples: Float32Array, center_hz: float) -> NDArray[np.complex64]:
    """Return m(t): `samples` filtered by g(t) = t³ exp(-bt) exp(2πi `center_hz` t).

    b is 1.019 ERB. For a sine at `center_hz`, |m| equals its amplitude. With pole p, the sampled g
    is n³pⁿ, whose z-transform is q (1 + 4q + q²) / (1 - q)⁴ for q = p/z, so the recursion is exact.
    """
    decay = np.exp(-2 * np.pi * 1.019 * (_MIN_BANDWIDTH_HZ + center_hz / _EAR_Q) / SAMPLE_RATE)
    pole = decay * np.exp(2j * np.pi * center_hz / SAMPLE_RATE)
    gain = 2 * (1 - decay) ** 4 / (decay * (1 + 4 * decay + decay**2))
    denominator = [1, -2 * pole, pole**2]
    sections = np.array([[0, gain * pole, 0, *denominator], [1, 4 * pole, pole**2, *denominator]])
    # The offset keeps the state out of the slow denormal range during digital silence.
    output = sosfilt(sections, samples.astype(np.complex128) + 1e-15)
    return np.asarray(output, np.complex64)
