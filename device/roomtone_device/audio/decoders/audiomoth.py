"""Decodes an AudioMoth's triggered recording (`T.WAV`), restoring the time that it omits.

A 512-byte block that has 32 samples of ±1 and then zeros stands for a number of omitted blocks.
Those samples are the number's bits, lowest first. See `expander.js` in AudioMoth-Utils.
"""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from roomtone_device.audio.blocks import SampleBlock
from roomtone_device.audio.container import AudioFile
from roomtone_device.audio.formats.byte_ranges import read_at
from roomtone_device.audio.resampler import MonoResampler
from roomtone_device.features.frame import SAMPLE_RATE

_BLOCK_BYTES, _BLOCK_SAMPLES, _COUNT_BITS = 512, 256, 32
_READ_BYTES = 1 << 20
_PREROLL_SAMPLES = SAMPLE_RATE


def is_triggered_recording(audio_file: AudioFile) -> bool:
    codec, text = audio_file.stream.cctx, " ".join(audio_file.container.metadata.values())
    is_triggered = re.search(r"AudioMoth.*(threshold|trigger)", text, re.DOTALL) or re.search(
        r"\d{6}T\.WAV$", audio_file.path.name, re.IGNORECASE
    )
    return bool(is_triggered and audio_file.wave) and (codec.name, codec.channels) == (
        "pcm_s16le",
        1,
    )


class TriggeredWaveDecoder:
    def __init__(self, audio_file: AudioFile) -> None:
        assert audio_file.wave
        self._audio_file, self._sample_range = audio_file, audio_file.wave.sample_range
        self.bytes_read = 0
        self.is_truncated = audio_file.wave.is_truncated
        self.error_count = 0

    def read_blocks(self, start: float) -> Iterator[SampleBlock]:
        """Yield the recorded blocks. The last block is empty, and marks the end of the file."""
        sample_rate, resampler = self._audio_file.stream.cctx.sample_rate, MonoResampler()
        input_position = position = 0
        for samples, omitted_count in self._iterate_runs():
            input_position += len(samples) + omitted_count
            next_position = input_position * SAMPLE_RATE // sample_rate
            if next_position < start * SAMPLE_RATE - _PREROLL_SAMPLES:
                position = next_position
                continue
            output = resampler.push_mono(np.divide(samples, 32768, dtype=np.float32), sample_rate)
            if omitted_count:
                output = np.concatenate([output, resampler.flush()])
            yield SampleBlock(position, output)
            position = next_position if omitted_count else position + len(output)
        yield (last := SampleBlock(position, resampler.flush()))
        yield SampleBlock(last.end, last.samples[:0])

    def _iterate_runs(self) -> Iterator[tuple[NDArray[np.int16], int]]:
        """Yield each run of recorded samples, and the number of samples omitted after it."""
        offset, end = self._sample_range.start, self._sample_range.stop
        while offset < end:
            # The blocks are aligned to the start of the file, so the first read ends the header's.
            size = min(-offset % _BLOCK_BYTES or _READ_BYTES, end - offset)
            data = read_at(self._audio_file.file, offset, size)
            samples, run_start = np.frombuffer(data, "<i2", len(data) // 2), 0
            blocks = samples[: len(data) // _BLOCK_BYTES * _BLOCK_SAMPLES].reshape(
                -1, _BLOCK_SAMPLES
            )
            for index in np.flatnonzero((np.abs(blocks[:, :_COUNT_BITS]) == 1).all(1)).tolist():
                if not blocks[index, _COUNT_BITS:].any():
                    count_bytes = np.packbits(blocks[index, :_COUNT_BITS] == 1, bitorder="little")
                    block_count = int.from_bytes(count_bytes.tobytes(), "little")
                    yield samples[run_start : index * _BLOCK_SAMPLES], block_count * _BLOCK_SAMPLES
                    run_start = (index + 1) * _BLOCK_SAMPLES
            yield samples[run_start:], 0
            self.bytes_read = offset = offset + size
