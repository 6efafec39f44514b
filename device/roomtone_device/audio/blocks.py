"""The unit of output of every decoder."""

from typing import NamedTuple

from roomtone_device.features.spectrum import Float32Array


class SampleBlock(NamedTuple):
    position: int
    """Index of the first 16 kHz sample in the file, counting samples lost to corruption."""
    samples: Float32Array

    @property
    def end(self) -> int:
        return self.position + len(self.samples)
