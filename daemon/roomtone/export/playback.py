"""Short samples of audio, by which the user recognises a place."""

import sqlite3
from collections.abc import Iterable

import numpy as np

from roomtone.common.data_directory import DataDirectory
from roomtone.export.audio_locator import iter_audio_segments
from roomtone.export.clips import WAV_HEADER_BYTES, stream_wav
from roomtone.pipeline.reader import open_reader
from roomtone.storage.timelines import Span
from roomtone_device.errors import RoomtoneError
from roomtone_device.features.frame import SAMPLE_RATE

SAMPLE_SECONDS = 8


def read_sample(
    db: sqlite3.Connection, data_directory: DataDirectory, spans: Iterable[Span]
) -> bytes:
    """Return a WAV of `SAMPLE_SECONDS` from the middle of the first of `spans` that has audio."""
    for span in spans:
        if segments := list(iter_audio_segments(db, data_directory, span)):
            segment = segments[len(segments) // 2]
            sample = span._replace(start=segment.start, end=segment.start + SAMPLE_SECONDS)
            return b"".join(stream_wav([segment], sample))
    raise RoomtoneError("No audio of that time is kept on this machine.")


def play_sample(data_directory: DataDirectory, span: Span) -> None:
    """Play the sample of `span` on the default output device."""
    with open_reader(data_directory) as db:
        wav_bytes = read_sample(db, data_directory, [span])
    samples = np.frombuffer(wav_bytes, "<i2", offset=WAV_HEADER_BYTES)
    try:
        import sounddevice  # The import fails without PortAudio, and probes the devices.
    except OSError:
        raise RoomtoneError("Playback needs PortAudio: `sudo apt install libportaudio2`.") from None
    try:
        sounddevice.play(samples, SAMPLE_RATE, blocking=True)
    except sounddevice.PortAudioError as error:
        raise RoomtoneError(f"Cannot play audio: {error}. Listen in the web UI instead.") from None
