"""Turns a day of audio into a diary of places. docs/python.md describes the Python API."""

# Lazy, so that commands that do not use numpy do not import it.
lazy from roomtone.analysis.segment import Boundary
lazy from roomtone.api.diary import Diary, open_diary
lazy from roomtone.api.recordings import compute_frames, find_episodes, segment
lazy from roomtone.api.records import DiaryBoundary, DiaryEpisode, DiaryGap, DiaryPlace
lazy from roomtone.detection.detector import Detector
lazy from roomtone.detection.events import Event, Vector
lazy from roomtone.operations.file_episodes import FileEpisode
lazy from roomtone_device.errors import RoomtoneError
lazy from roomtone_device.features.frame import Frame
lazy from roomtone_device.features.framer import Framer

__all__ = [
    "Boundary",
    "Detector",
    "Diary",
    "DiaryBoundary",
    "DiaryEpisode",
    "DiaryGap",
    "DiaryPlace",
    "Event",
    "FileEpisode",
    "Frame",
    "Framer",
    "RoomtoneError",
    "Vector",
    "compute_frames",
    "find_episodes",
    "open_diary",
    "segment",
]
