"""Mixes channels to mono, so that an inverted channel cannot cancel nor a dead one attenuate."""

import math
from collections.abc import Iterator

import av
import numpy as np
from av.audio.frame import format_dtypes
from numpy.typing import NDArray

from roomtone_device.features.spectrum import Float32Array

# Float files may exceed full scale. Clipping here keeps their squares from overflowing.
_MAX_AMPLITUDE = 16.0
_COVARIANCE_SAMPLES = 512  # Per frame. A subsample is enough to classify the channels.
_SMOOTHING_SECONDS = 5
_LONG_FRAME_SECONDS = 0.5  # One such frame per smoothing period is a sufficient sample.
_INVERTED_CORRELATION = -0.5  # A channel is inverted from here until its correlation is positive.
# A dead channel has at most 16-bit dither, and is 30 dB below the loudest channel.
_MAX_DEAD_VARIANCE, _MAX_DEAD_VARIANCE_RATIO = 2.0**-30, 1e-3


class Downmixer:
    """Averages the live channels. FFmpeg's downmix is 3 dB louder for some sample formats."""

    def __init__(self) -> None:
        self._covariance = np.zeros((0, 0))
        self._is_inverted = np.zeros(0, bool)
        self._live_count = 1
        self._pending_seconds = 0.0

    def mix_frame(self, frame: av.AudioFrame) -> Float32Array:
        """Return the mono samples of `frame`, in ±1."""
        channels = list(_iterate_channels(frame))
        dtype, live_count = channels[0].dtype, 1
        full_scale = 1 if dtype.kind == "f" else 2 ** (8 * dtype.itemsize - 1)
        if dtype.kind == "u":
            channels = [channel.astype(np.float32) - full_scale for channel in channels]
        mono: Float32Array = channels[0].astype(np.float32, copy=len(channels) > 1)
        if len(channels) > 1:
            self._pending_seconds += (seconds := frame.samples / frame.sample_rate)
            is_due = seconds < _LONG_FRAME_SECONDS or self._pending_seconds >= _SMOOTHING_SECONDS
            if is_due or len(channels) != len(self._is_inverted):
                self._update_covariance(channels, full_scale, self._pending_seconds)
                self._live_count, self._pending_seconds = self._classify_channels(), 0
            live_count = self._live_count
            for channel, is_inverted in zip(channels[1:], self._is_inverted[1:], strict=True):
                (np.subtract if is_inverted else np.add)(mono, channel, out=mono, dtype=np.float32)
        if full_scale * live_count != 1:
            mono *= 1 / (full_scale * live_count)
        return mono

    def _update_covariance(
        self, channels: list[NDArray[np.number]], full_scale: int, seconds: float
    ) -> None:
        step = len(channels[0]) // _COVARIANCE_SAMPLES | 1
        rows = np.array([channel[::step] for channel in channels], np.float64)
        rows -= rows.mean(1, keepdims=True)
        covariance = rows @ rows.T / (rows.shape[1] * float(full_scale) ** 2)
        if covariance.shape == self._covariance.shape:
            weight = 1 - math.exp(-seconds / _SMOOTHING_SECONDS)
            self._covariance += weight * (covariance - self._covariance)
        else:
            self._covariance, self._is_inverted = covariance, np.zeros(len(channels), bool)

    def _classify_channels(self) -> int:
        """Update each channel's polarity relative to the first live one. Return the live count."""
        variances = self._covariance.diagonal()
        is_live = variances >= min(_MAX_DEAD_VARIANCE, _MAX_DEAD_VARIANCE_RATIO * variances.max())
        reference = is_live.argmax()
        limits = _INVERTED_CORRELATION * np.sqrt(variances * variances[reference])
        self._is_inverted = self._covariance[reference] < np.where(self._is_inverted, 0, limits)
        return int(is_live.sum())


def _iterate_channels(frame: av.AudioFrame) -> Iterator[NDArray[np.number]]:
    """Yield a view of each channel, or a clipped copy if it has NaN or out-of-range floats."""
    planes, dtype = frame.planes, format_dtypes[frame.format.name]
    channels_per_plane = frame.layout.nb_channels // len(planes)
    for plane in planes:
        samples = np.frombuffer(plane, dtype, frame.samples * channels_per_plane)
        if (
            samples.dtype.kind == "f"
            and not -_MAX_AMPLITUDE <= samples.min() <= samples.max() <= _MAX_AMPLITUDE
        ):
            samples = np.nan_to_num(samples, posinf=0, neginf=0).clip(
                -_MAX_AMPLITUDE, _MAX_AMPLITUDE
            )
        yield from samples.reshape(-1, channels_per_plane).T
