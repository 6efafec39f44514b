"""Converts audio of any sample rate, format and channel count to the framer's input."""

import math

import av
import numpy as np

from roomtone_device.audio.blocks import SampleBlock
from roomtone_device.audio.downmix import Downmixer
from roomtone_device.features.frame import SAMPLE_RATE
from roomtone_device.features.spectrum import Float32Array

# Half of FFmpeg's default length takes two thirds of the time, and affects only the top band.
_FILTER_OPTIONS = {"filter_size": "16"}


class MonoResampler:
    """Outputs 16 kHz mono floats in ±1. The input format may change between frames."""

    def __init__(self) -> None:
        self._downmixer = Downmixer()
        self._input_rate = SAMPLE_RATE
        self._resampler: av.AudioResampler | None = None

    def start_at(self, first_sample: int, sample_rate: int) -> SampleBlock:
        """Prepare for input from index `first_sample` of a stream, and return the first output.

        Leading zeros give the filter the phase that it would have after the whole stream.
        """
        padding_length = first_sample % (sample_rate // math.gcd(sample_rate, SAMPLE_RATE))
        return SampleBlock(
            (first_sample - padding_length) * SAMPLE_RATE // sample_rate,
            self.push_mono(np.zeros(padding_length, np.float32), sample_rate),
        )

    def push(self, frame: av.AudioFrame) -> Float32Array:
        if not frame.samples:
            return _concatenate_frames([])
        return self.push_mono(self._downmixer.mix_frame(frame), frame.sample_rate)

    def push_mono(self, samples: Float32Array, sample_rate: int) -> Float32Array:
        if sample_rate != self._input_rate:
            remainder, self._input_rate = self.flush(), sample_rate
            return np.concatenate([remainder, self.push_mono(samples, sample_rate)])
        if sample_rate == SAMPLE_RATE or not len(samples):
            return samples
        if self._resampler is None:
            self._resampler = av.AudioResampler(
                "fltp", "mono", SAMPLE_RATE, options=_FILTER_OPTIONS, threads=1
            )
        frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
        frame.sample_rate = sample_rate
        return _concatenate_frames(self._resampler.resample(frame))

    def flush(self) -> Float32Array:
        """Return the samples buffered in the filter, and reset it."""
        resampler, self._resampler = self._resampler, None
        return _concatenate_frames(resampler.resample(None) if resampler else [])


def _concatenate_frames(frames: list[av.AudioFrame]) -> Float32Array:
    blocks = [frame.to_ndarray(copy=False)[0] for frame in frames]
    return np.concatenate([np.empty(0, np.float32), *blocks], dtype=np.float32)
