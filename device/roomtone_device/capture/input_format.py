"""The sample format of an input stream, and the conversion of its bytes to arrays."""

from typing import NamedTuple

import av
import numpy as np
from numpy.typing import NDArray

from roomtone_device.features.frame import SAMPLE_RATE

_BYTES_BY_SAMPLE_FORMAT = {"int16": 2, "int24": 3, "int32": 4, "float32": 4}
_AV_FORMATS_BY_DTYPE = {"int16": "s16", "int32": "s32", "float32": "flt"}


class InputFormat(NamedTuple):
    sample_rate: int = SAMPLE_RATE
    channel_count: int = 1
    sample_format: str = "int16"

    def __str__(self) -> str:
        channels = "1 channel" if self.channel_count == 1 else f"{self.channel_count} channels"
        return f"{self.sample_rate} Hz, {channels}, {self.sample_format}"

    @property
    def stride_bytes(self) -> int:
        """The size of one sample of all channels."""
        return self.channel_count * _BYTES_BY_SAMPLE_FORMAT[self.sample_format]

    def get_seconds(self, data: bytes) -> float:
        return len(data) / (self.stride_bytes * self.sample_rate)

    def is_constant(self, data: bytes) -> bool:
        """Return whether each channel of the interleaved `data` has a single value."""
        return data.startswith(memoryview(data)[self.stride_bytes :])

    def decode_samples(self, data: bytes) -> NDArray[np.number]:
        """Return the interleaved samples of `data`. 24-bit samples are widened to 32 bits."""
        if self.sample_format != "int24":
            return np.frombuffer(data, self.sample_format)
        padded = np.zeros((len(data) // 3, 4), np.uint8)
        padded[:, 1:] = np.frombuffer(data, np.uint8).reshape(-1, 3)
        return padded.view("<i4")[:, 0]

    def create_frame(self, data: bytes) -> av.AudioFrame:
        samples = self.decode_samples(data)
        frame = av.AudioFrame.from_ndarray(
            samples[None],  # type: ignore[arg-type]
            _AV_FORMATS_BY_DTYPE[samples.dtype.name],
            f"{self.channel_count} channels",
        )
        frame.sample_rate = self.sample_rate
        return frame
