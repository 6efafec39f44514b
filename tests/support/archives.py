"""Audio archives for the frames of tests."""

import os

from roomtone_device.capture.archive import get_audio_path


def write_audio_markers(data_path, frames):
    """Write a file for each frame message, with the path and the mtime that capture gives it."""
    for frame in frames:
        path = get_audio_path(data_path / "audio", frame.recording, frame.offset)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"audio at {frame.offset}")
        os.utime(path, (frame.origin + frame.offset,) * 2)


def list_audio_minutes(root):
    return sorted(int(path.stem) // 60 for path in root.rglob("*.opus"))
