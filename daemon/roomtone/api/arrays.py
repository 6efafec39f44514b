"""Computes the frames of samples in memory, with the downmix and resampling that a file gets."""

from collections.abc import Iterator

import av
import numpy as np
from numpy.typing import ArrayLike, NDArray

from roomtone_device.audio.blocks import SampleBlock
from roomtone_device.audio.minutes import compute_minutes
from roomtone_device.audio.resampler import MonoResampler
from roomtone_device.errors import RoomtoneError
from roomtone_device.features.frame import Frame
from roomtone_device.features.framer import FrameFunction

_SAMPLE_FORMATS = {"uint8": "u8", "int16": "s16", "int32": "s32", "float32": "flt"}
_MAX_CHANNELS = 8
_MIN_SAMPLE_RATE, _MAX_SAMPLE_RATE = 1000, 768_000
_MAX_AMPLITUDE = 16  # A larger float is an integer sample that was not scaled.
_BLOCK_SAMPLES = 1 << 16


def compute_array_frames(
    audio: ArrayLike, sample_rate: float | None, frame_function: FrameFunction
) -> Iterator[Frame]:
    """Yield the frames of `audio`, shape (n,), (n, channels) or (channels, n)."""
    if sample_rate is None or not _MIN_SAMPLE_RATE <= sample_rate <= _MAX_SAMPLE_RATE:
        raise RoomtoneError(
            f"An array needs a sample_rate from {_MIN_SAMPLE_RATE} to {_MAX_SAMPLE_RATE} Hz, "
            f"got {sample_rate}."
        )
    blocks = _resample_blocks(_validate_samples(audio), round(sample_rate))
    for minute in compute_minutes(blocks, frame_function):
        yield from minute.frames


def _validate_samples(audio: ArrayLike) -> NDArray[np.number]:
    """Return a view of `audio` with shape (n, channels)."""
    samples = np.asarray(audio)
    if samples.ndim not in (1, 2) or not samples.size:
        raise RoomtoneError(
            f"Expected samples of shape (n,) or (n, channels), got {samples.shape}."
        )
    samples = samples.reshape(len(samples), -1)
    samples = samples.T if samples.shape[1] > len(samples) else samples
    if samples.shape[1] > _MAX_CHANNELS:
        raise RoomtoneError(f"Expected at most {_MAX_CHANNELS} channels, got {samples.shape[1]}.")
    if samples.dtype.kind != "f" and samples.dtype.name not in _SAMPLE_FORMATS:
        raise RoomtoneError(f"Expected float, int16, int32 or uint8 samples, got {samples.dtype}.")
    if samples.dtype.kind == "f":
        peak = np.maximum(samples.max(), -samples.min())
        if not peak <= _MAX_AMPLITUDE:
            raise RoomtoneError(
                f"Expected float samples within ±1, got a peak of {peak:g}. "
                "Divide them by their full scale, and remove any NaN."
            )
    return samples


def _resample_blocks(samples: NDArray[np.number], sample_rate: int) -> Iterator[SampleBlock]:
    resampler, position = MonoResampler(), 0
    dtype = "float32" if samples.dtype.kind == "f" else samples.dtype.name
    for index in range(0, len(samples), _BLOCK_SAMPLES):
        block = np.ascontiguousarray(samples[index : index + _BLOCK_SAMPLES], dtype)
        frame = av.AudioFrame.from_ndarray(
            block.reshape(1, -1), _SAMPLE_FORMATS[dtype], f"{block.shape[1]}c"
        )
        frame.sample_rate = sample_rate
        mono = resampler.push(frame)
        yield SampleBlock(position, mono)
        position += len(mono)
    yield SampleBlock(position, resampler.flush())
