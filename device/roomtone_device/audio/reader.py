"""Reads an audio file as a 16 kHz mono stream, and reports the samples lost to corruption."""

import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from roomtone_device.audio.blocks import SampleBlock
from roomtone_device.audio.container import AudioFile, open_audio_file
from roomtone_device.audio.decoders.audiomoth import TriggeredWaveDecoder, is_triggered_recording
from roomtone_device.audio.decoders.mp3 import Mp3Decoder
from roomtone_device.audio.decoders.ogg_chain import OggChainDecoder
from roomtone_device.audio.decoders.packets import PacketDecoder
from roomtone_device.audio.errors import UnreadableAudioError
from roomtone_device.features.frame import SAMPLE_RATE
from roomtone_device.features.spectrum import Float32Array

log = logging.getLogger(__name__)

MAX_HOURS = 1000
# A gap up to this length is filled with adjacent samples. Silence would be detected as another
# place, and an unfilled gap would split the frame.
_MAX_FILLED_GAP_SAMPLES = SAMPLE_RATE
_MIN_SAMPLES = SAMPLE_RATE // 10
_DURATION_TOLERANCE_SECONDS = 0.5  # Declared durations include the encoder's padding.
_SKIPPING_DECODERS = Mp3Decoder, PacketDecoder


class EndOfFile(NamedTuple):
    seconds: float
    damage: str
    """A description of the file's defects, or ""."""

    def log_damage(self, path: Path) -> None:
        if self.damage:
            log.warning("%r is damaged. %s", str(path), self.damage)


def read_samples(
    path: Path, start: float = 0.0, progress: Callable[[float], None] | None = None
) -> Iterator[Float32Array]:
    """Yield sample blocks from `start` seconds on. Zeros replace lost samples to keep offsets."""
    position = round(start * SAMPLE_RATE)
    with open_audio_file(path) as audio_file:
        reader = AudioReader(audio_file)
        for block in reader.read_blocks(start):
            if progress:
                progress(reader.fraction_done)
            for silence_start in range(position, block.position, SAMPLE_RATE):
                yield np.zeros(min(SAMPLE_RATE, block.position - silence_start), np.float32)
            if block.end > position:
                yield block.samples[max(0, position - block.position) :]
                position = block.end
        if not start:
            reader.describe_end().log_damage(path)


def _create_decoder(
    audio_file: AudioFile,
) -> Mp3Decoder | OggChainDecoder | TriggeredWaveDecoder | PacketDecoder:
    if (audio_file.container.format.name, audio_file.stream.cctx.name) == ("mp3", "mp3float"):
        return Mp3Decoder(audio_file)
    if audio_file.links:
        return OggChainDecoder(audio_file)
    if is_triggered_recording(audio_file):
        return TriggeredWaveDecoder(audio_file)
    return PacketDecoder(audio_file)


class AudioReader:
    """A single decoding pass over an open file."""

    def __init__(self, audio_file: AudioFile) -> None:
        self._audio_file = audio_file
        self._decoder = _create_decoder(audio_file)
        self._end_index = self._omitted_end_index = 0
        self._lost_sample_count = 0
        self._first_loss_index = 0

    @property
    def seconds(self) -> float:
        """The end offset of the last block read, or of the time that the file omits after it."""
        return max(self._end_index, self._omitted_end_index) / SAMPLE_RATE

    @property
    def fraction_done(self) -> float:
        return min(1, self._decoder.bytes_read / self._audio_file.size)

    @property
    def can_skip(self) -> bool:
        return isinstance(self._decoder, _SKIPPING_DECODERS)

    @property
    def is_regular(self) -> bool:
        """Whether all packets so far were decoded, and their timestamps match the sample count."""
        has_drift = isinstance(self._decoder, PacketDecoder) and self._decoder.has_timestamp_drift
        return not (self._lost_sample_count or self._decoder.error_count or has_drift)

    def skip_to(self, position: int) -> None:
        """Make `read_blocks` omit the samples before `position`, also while it is in progress."""
        if isinstance(self._decoder, _SKIPPING_DECODERS) and position > self._end_index:
            self._decoder.skip_to(position)
            self._end_index = position

    def read_blocks(self, start: float = 0.0) -> Iterator[SampleBlock]:
        """Yield the blocks in order, beginning at or shortly before `start` seconds."""
        has_intended_gaps = isinstance(self._decoder, TriggeredWaveDecoder)
        for block in self._decoder.read_blocks(start):
            if not len(block.samples):
                self._omitted_end_index = block.end if has_intended_gaps else 0
                continue
            gap_length = block.position - self._end_index
            # Up to 1 ms is rounding error.
            if gap_length > _MAX_FILLED_GAP_SAMPLES // 1000 and not has_intended_gaps:
                self._first_loss_index = (
                    self._first_loss_index if self._lost_sample_count else self._end_index
                )
                self._lost_sample_count += gap_length
            if 0 < gap_length <= _MAX_FILLED_GAP_SAMPLES:
                yield SampleBlock(
                    self._end_index, np.resize(block.samples[-gap_length:], gap_length)
                )
            elif gap_length < 0:
                block = SampleBlock(self._end_index, block.samples[-gap_length:])
            self._end_index = block.end
            yield block
            if self.seconds > MAX_HOURS * 3600:
                return
        if not start and self._end_index < _MIN_SAMPLES:
            hint = "Copy it from the recorder again."
            raise UnreadableAudioError(
                self._audio_file.path, f"The file has no audio samples. {hint}"
            )

    def describe_end(self) -> EndOfFile:
        """Return the file's length and defects. Call it after the last block was read."""
        return EndOfFile(self.seconds, self._describe_damage())

    def _describe_damage(self) -> str:
        wave, missing_seconds = (
            self._audio_file.wave,
            (self._audio_file.declared_seconds or 0) - self.seconds,
        )
        if self.seconds > MAX_HOURS * 3600:
            return f"Only the first {MAX_HOURS} hours were read. Split the file to ingest the rest."
        notes = []
        if self._lost_sample_count:
            lost_seconds, first_loss_seconds = (
                max(0.1, self._lost_sample_count / SAMPLE_RATE),
                self._first_loss_index / SAMPLE_RATE,
            )
            notes.append(
                f"{lost_seconds:.1f} s of audio is corrupt, first at {first_loss_seconds:.0f} s."
            )
        elif self._decoder.error_count:
            notes.append("Some packets could not be decoded.")
        if wave and wave.has_stale_length:
            notes.append("The WAV header was not finalised; all samples after it were read.")
        elif self._decoder.is_truncated or missing_seconds > _DURATION_TOLERANCE_SECONDS:
            notes.append(f"The file is truncated at {self.seconds:.0f} s.")
        return " ".join(notes)
