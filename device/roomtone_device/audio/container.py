"""Opens an audio file with FFmpeg, restricted so that it cannot access other files or URLs."""

import math
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import av
from av.container import InputContainer

from roomtone_device.audio.errors import UnreadableAudioError
from roomtone_device.audio.formats.byte_ranges import FileSlice, get_file_size, read_at
from roomtone_device.audio.formats.mp4 import SampleTable, find_large_sample_table
from roomtone_device.audio.formats.ogg import find_links
from roomtone_device.audio.formats.riff import WaveInfo, inspect_wave
from roomtone_device.audio.tracks import select_track

SUPPORTED_SAMPLE_RATES = range(4_000, 768_001)
MAX_CHANNELS = 64

_CONTAINER_OPTIONS = {
    # Excludes the playlist and script demuxers, which open other files.
    "format_whitelist": (
        "wav,w64,mp3,flac,ogg,mov,asf,amr,aac,aiff,au,caf,wv,dss,matroska,"
        "mpegts,mpeg,avi,flv,ac3,eac3,ape,tta"
    ),
    "protocol_whitelist": "none",
}
_READ_BYTES = 1 << 18
_CONVERSION_HINT = "If it plays elsewhere, convert it to WAV or MP3."


class AudioFile(NamedTuple):
    path: Path
    file: BinaryIO
    size: int
    container: InputContainer
    stream: av.AudioStream
    wave: WaveInfo | None
    sample_table: SampleTable | None
    """If set, packets are located through this table, and `container` yields none."""
    links: tuple[range, ...] = ()
    """The byte range of each link, if this is a chained Ogg file."""

    @property
    def declared_seconds(self) -> float | None:
        """The duration in the file's metadata, or None if it is estimated or unreliable."""
        if self.sample_table:
            return self.sample_table.get_duration_ticks() * float(self.stream.time_base)
        is_estimated = self.container.duration_estimation_method == "bitrate"
        if is_estimated or self.wave or self.links or not self.stream.duration:
            return None
        return self.stream.duration * float(self.stream.time_base)


@contextmanager
def open_audio_file(path: Path) -> Iterator[AudioFile]:
    """Open `path`. Raise UnreadableAudioError if it has no audio, or if a later read fails."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise UnreadableAudioError(path, "The path is not a file. Specify an audio file.")
        # A file descriptor has no name, so FFmpeg detects the format from the content alone.
        with os.fdopen(os.open(path, os.O_RDONLY), "rb", buffering=0) as file:
            size, wave = get_file_size(file), inspect_wave(file)
            sample_table = find_large_sample_table(file)
            links = find_links(file) if read_at(file, 0, 4) == b"OggS" else []
            links = links if len(links) > 1 else []

            def open_container() -> InputContainer:
                if sample_table:
                    return _open_container(path, file, sample_table.open_masked_file(), wave)
                if wave:
                    return _open_container(path, file, wave.open_repaired_file(file), wave)
                return _open_container(
                    path, file, FileSlice(file, links[0] if links else range(size)), None
                )

            with open_container() as container:
                track_index = 0
                if len(container.streams.audio) > 1:
                    with open_container() as probed_container:
                        track_index = select_track(probed_container)
                stream = _get_audio_stream(path, container, track_index)
                yield AudioFile(
                    path, file, size, container, stream, wave, sample_table, tuple(links)
                )
    except av.FFmpegError as error:
        raise UnreadableAudioError(
            path, f"Decoding failed: {error.strerror}. {_CONVERSION_HINT}"
        ) from None
    except OSError as error:
        raise UnreadableAudioError.from_os_error(path, error) from None


@contextmanager
def open_byte_range(audio_file: AudioFile, byte_range: range) -> Iterator[AudioFile]:
    """Open the part of `audio_file` in `byte_range`, which must be a complete file in itself."""
    path, file = audio_file.path, audio_file.file
    with _open_container(path, file, FileSlice(file, byte_range), None) as container:
        stream = _get_audio_stream(path, container, 0)
        yield audio_file._replace(container=container, stream=stream, links=())


def _open_container(
    path: Path, file: BinaryIO, view: FileSlice, wave: WaveInfo | None
) -> InputContainer:
    """Open `view`, which is the part of `file` that FFmpeg may read."""
    options, header = dict(_CONTAINER_OPTIONS), read_at(file, 0, 8)
    if not header:
        raise UnreadableAudioError(path, "The file is empty. Copy it from the recorder again.")
    if wave and wave.has_wrong_length:
        options["ignore_length"] = "1"
    if wave and wave.is_pcm:
        # FFmpeg probes each byte of the first packet, and every packet has a fixed cost. The sum
        # of both is smallest at about this size.
        packet_bytes = min(_READ_BYTES, 4096 + 40 * math.isqrt(wave.content_size))
        options |= {"max_size": str(packet_bytes), "max_probe_packets": "0", "probesize": "32"}
    with suppress(av.FFmpegError, OSError):
        format_name = "wav" if wave else None
        return av.open(view, "r", format_name, container_options=options, buffer_size=_READ_BYTES)
    if header[4:] == b"ftyp":
        raise UnreadableAudioError(
            path,
            "The M4A file lacks its index (moov box), which is written last. "
            "Copy it again, or repair it with a tool such as untrunc.",
        )
    raise UnreadableAudioError(
        path, f"The file is not audio, or its format is unsupported. {_CONVERSION_HINT}"
    )


def _get_audio_stream(path: Path, container: InputContainer, index: int) -> av.AudioStream:
    if not container.streams.audio:
        raise UnreadableAudioError(path, "The file has no audio track. Specify an audio file.")
    stream = container.streams.audio[index]
    if not stream.cctx:
        raise UnreadableAudioError(path, f"The audio codec is unsupported. {_CONVERSION_HINT}")
    sample_rate, channel_count = stream.cctx.sample_rate, stream.cctx.channels
    if not sample_rate or not channel_count:
        raise UnreadableAudioError(
            path, f"The file is not audio, or its header is corrupt. {_CONVERSION_HINT}"
        )
    if sample_rate not in SUPPORTED_SAMPLE_RATES or channel_count > MAX_CHANNELS:
        raise UnreadableAudioError(
            path,
            f"The file has {channel_count} channels at {sample_rate} Hz; the limits are "
            f"{MAX_CHANNELS} channels and "
            f"{SUPPORTED_SAMPLE_RATES[0]} to {SUPPORTED_SAMPLE_RATES[-1]} Hz. {_CONVERSION_HINT}",
        )
    return stream
