"""The archive of microphone audio: one Opus file per frame.

Files are written atomically, so each is playable after a power failure. Paths contain no date, so
a wrong clock cannot cause an overwrite. A file's mtime is the start time of its audio.
"""

import io
import os
import shutil
from contextlib import suppress
from pathlib import Path

lazy import av

from roomtone_device.system.files import write_atomically
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY
lazy from roomtone_device.features.frame import SAMPLE_RATE
lazy from roomtone_device.features.spectrum import Float32Array

_BIT_RATE = 16_000


def get_audio_path(root: Path, recording: str, offset: float) -> Path:
    return (
        root / recording / f"day-{int(offset // SECONDS_PER_DAY):03}" / f"{round(offset):08}.opus"
    )


def get_free_mb(directory: Path) -> float:
    return shutil.disk_usage(directory).free / 1e6


def write_audio(path: Path, samples: Float32Array, start: float) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, _encode_opus(samples))
    set_start_time(path, start)


def set_start_time(path: Path, start: float) -> None:
    with suppress(FileNotFoundError):  # A concurrent `forget` deleted it.
        os.utime(path, (start, start))


def shift_file_times(root: Path, prefix: str, seconds: float) -> None:
    """Add `seconds` to the mtime of each file of the recordings whose keys start with `prefix`."""
    for path in root.glob(f"{prefix}*/*/*.opus"):
        with suppress(FileNotFoundError):  # A concurrent `forget` deleted it.
            set_start_time(path, path.stat().st_mtime + seconds)


def list_recording_files(recording_directory: Path) -> list[Path]:
    return [path for path in recording_directory.glob("*/*.opus") if path.stem.isdecimal()]


def measure_seconds(path: Path) -> float | None:
    """Return the length of the audio in `path`, or None if it is unreadable."""
    try:
        with av.open(f"file:{path}") as container:
            return sum(f.samples / f.sample_rate for f in container.decode(audio=0))
    except av.FFmpegError, IndexError:
        return None


def delete_audio_before(root: Path, before: float) -> None:
    """Delete the files with an mtime earlier than the Unix time `before`."""
    for day_directory in root.glob("*/day-*"):
        for path in sorted(day_directory.glob("*.opus")):
            with suppress(FileNotFoundError):
                if path.stat().st_mtime >= before:
                    break
                path.unlink()
        with suppress(OSError):  # rmdir fails unless the directory is empty.
            day_directory.rmdir()
            day_directory.parent.rmdir()


def _encode_opus(samples: Float32Array) -> bytes:
    file = io.BytesIO()
    with av.open(file, "w", format="opus") as container:
        # Encoding dominates capture's CPU time, and level 0 takes a quarter of the default's.
        options = {"compression_level": "0", "frame_duration": "60"}
        stream = container.add_stream("libopus", rate=SAMPLE_RATE, layout="mono", options=options)
        stream.cctx.bit_rate, stream.cctx.format = _BIT_RATE, "flt"
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.sample_rate, frame.pts = SAMPLE_RATE, 0
        container.mux(stream.encode(frame) + stream.encode(None))
    return file.getvalue()
