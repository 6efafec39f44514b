"""Runs the online detector over one file, with no database."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path

from roomtone.analysis.band_tables import BandTableModel, select_band_levels
from roomtone.analysis.progress import ProgressCallback
from roomtone.analysis.tables import FeatureTable, is_table, read_table
from roomtone.detection.detector import Detector
from roomtone.detection.events import Vector, get_active_boundaries
from roomtone.detection.gaps import MAX_BRIDGED_GAP_SECONDS, split_at_gaps
from roomtone.detection.observation_models import ObservationModel
from roomtone_device.errors import RoomtoneError
from roomtone_device.features.frame import FRAME_SECONDS, Frame
lazy from roomtone_device.audio.frames import read_frames
lazy from roomtone_device.features.framer import compute_level_frame


@dataclass(frozen=True, slots=True)
class Boundary:
    offset: float
    """The boundary's position, in seconds from the start of the file."""
    announced: float
    """The seconds of the file that had been processed when the boundary was first reported."""
    score: float
    """ΔBIC in nats."""


def segment_file(
    path: Path, penalty: float, timezone: tzinfo | None, progress: ProgressCallback | None = None
) -> list[Boundary]:
    """Return the boundaries of the recording or feature table at `path` that were not withdrawn."""
    if is_table(path):
        return segment_table(read_table(path, timezone), penalty)
    return segment_frames(read_frames(path, progress, compute_level_frame), penalty)


def segment_frames(
    frames: Iterable[Frame | Vector],
    penalty: float,
    create_model: Callable[[], ObservationModel] | None = None,
) -> list[Boundary]:
    """Return the boundaries of time-ordered `frames`, with a new detector after each gap."""
    boundaries: list[Boundary] = []
    for _, run_frames in split_at_gaps(frames):
        detector = Detector(penalty, create_model() if create_model else None)
        events = (event for frame in run_frames for event in detector.push(frame))
        boundaries += (
            Boundary(event.time, event.announced, event.score)
            for event in get_active_boundaries(events)
        )
    return boundaries


def segment_table(table: FeatureTable, penalty: float) -> list[Boundary]:
    table = table.downsample_to_minutes()
    if table.step_seconds > FRAME_SECONDS + MAX_BRIDGED_GAP_SECONDS:
        raise RoomtoneError(
            f"The rows are {table.step_seconds:g} s apart. "
            "Give about one row per minute, with times in seconds."
        )
    if levels := select_band_levels(table):
        return segment_frames(levels.iter_vectors(), penalty, BandTableModel)
    return segment_frames(table.iter_vectors(), penalty)
