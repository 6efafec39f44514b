"""Reads directories of labelled days (day-N.wav and day-N.txt), optionally degraded."""

import pickle
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from roomtone.analysis.label import Label
from roomtone.analysis.labels import read_labels
from roomtone_device.audio.frames import read_frames
from roomtone_device.features.frame import Frame

# ffmpeg arguments, ending in the output file name. The encoders use their fastest settings.
DEGRADATIONS = {
    "louder": "-af volume=20dB day.wav",
    "quieter": "-af volume=-20dB day.wav",
    "microphone": "-af highpass=f=300,equalizer=f=3000:t=o:w=1:g=10,lowpass=f=6000 day.wav",
    "8kHz": "-ar 8000 day.wav",
    "mp3": "-b:a 16k -compression_level 9 day.mp3",
    "opus": "-b:a 8k -compression_level 0 day.opus",
}


def read_days(
    directories: Iterable[Path], degradation: str | None = None
) -> Iterator[tuple[list[Frame], list[Label]]]:
    """Yield each day's frames and its visits.

    Frames are cached next to the labels, so the audio can be deleted after the first run.
    """
    for directory in directories:
        for labels_path in list_label_paths(directory):
            cache_path = labels_path.with_suffix(f".{degradation or 'clean'}.pickle")
            if not cache_path.exists():
                frames = _compute_frames(labels_path.with_suffix(".wav"), degradation)
                cache_path.write_bytes(pickle.dumps(frames))
            yield pickle.loads(cache_path.read_bytes()), read_labels(labels_path)


def list_label_paths(directory: Path) -> list[Path]:
    return sorted(directory.glob("day-*[0-9].txt"))  # Not day-N.speech.txt.


def _compute_frames(audio_path: Path, degradation: str | None) -> list[Frame]:
    if degradation is None:
        return list(read_frames(audio_path))
    arguments = DEGRADATIONS[degradation].split()
    with tempfile.TemporaryDirectory() as scratch_directory:
        command = ["ffmpeg", "-nostdin", "-v", "error", "-i", audio_path.resolve(), *arguments]
        subprocess.run(command, cwd=scratch_directory, check=True)
        return list(read_frames(Path(scratch_directory, arguments[-1])))
