"""Analyses one recording, given as a path or as an array."""

import os
from collections.abc import Iterator
from datetime import tzinfo
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from roomtone.analysis.progress import ProgressCallback
from roomtone.analysis.segment import Boundary, segment_file, segment_frames
from roomtone.analysis.tables import is_table
from roomtone.api.frame_columns import Columns, build_frame_columns
from roomtone.detection.detector import Detector
from roomtone_device.errors import RoomtoneError
from roomtone_device.features.frame import Frame
from roomtone_device.features.framer import FrameFunction, compute_frame, compute_level_frame
lazy from roomtone.api.arrays import compute_array_frames
lazy from roomtone.operations.file_episodes import FileEpisode, compute_episodes
lazy from roomtone_device.audio.frames import read_frames

type Audio = str | os.PathLike[str] | ArrayLike


def segment(
    path: Audio,
    *,
    sample_rate: float | None = None,
    penalty: float = 1.0,
    zone: tzinfo | None = None,
    progress: ProgressCallback | None = None,
) -> list[Boundary]:
    """Return the boundaries that are not withdrawn at the end of a recording or feature table.

    `path` may be an array of samples at `sample_rate` Hz. A higher `penalty` gives fewer
    boundaries. `zone` applies to a table's dates that have no UTC offset. `progress` receives the
    processed fraction of an audio file.
    """
    with _limit_blas_threads():
        if isinstance(path, str | os.PathLike) and sample_rate is None:
            return segment_file(Path(path), penalty, zone, progress)
        return segment_frames(
            _iter_frames(path, sample_rate, progress, compute_level_frame), penalty
        )


def find_episodes(
    audio: Audio,
    *,
    sample_rate: float | None = None,
    penalty: float = 1.0,
    progress: ProgressCallback | None = None,
) -> list[FileEpisode]:
    """Return the episodes and places that an empty diary finds in `audio`. Nothing is stored.

    The arguments are as for `segment`, except that `audio` cannot be a feature table.
    """
    Detector(penalty)  # Reject an invalid penalty before decoding.
    with _limit_blas_threads():
        return compute_episodes(_iter_frames(audio, sample_rate, progress), penalty)


def compute_frames(
    audio: Audio, *, sample_rate: float | None = None, progress: ProgressCallback | None = None
) -> Columns:
    """Return the one-minute frames of `audio` as columns: `offset`, `seconds` and the features."""
    with _limit_blas_threads():
        frames = list(_iter_frames(audio, sample_rate, progress))
    return {"offset": np.array([frame.start for frame in frames]), **build_frame_columns(frames)}


def _limit_blas_threads() -> threadpool_limits:
    # The matrices are small, so additional BLAS threads would only busy-wait.
    return threadpool_limits(1, user_api="blas")


def _iter_frames(
    audio: Audio,
    sample_rate: float | None,
    progress: ProgressCallback | None,
    frame_function: FrameFunction = compute_frame,
) -> Iterator[Frame]:
    if not isinstance(audio, str | os.PathLike):
        return compute_array_frames(audio, sample_rate, frame_function)
    if sample_rate is not None:
        raise RoomtoneError(f"sample_rate is for an array. Omit it for the file {audio}.")
    if is_table(Path(audio)):
        raise RoomtoneError(f"{audio} is a feature table. Give the audio.")
    return read_frames(Path(audio), progress, frame_function)
