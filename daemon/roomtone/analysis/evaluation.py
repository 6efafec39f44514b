"""Pairs a recording or feature table with its labels, to build a `Trial` for scoring."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import Self

from roomtone.analysis.label import Label
from roomtone.analysis.labels import MIN_UNIX_TIMESTAMP, extract_boundary_times, read_labels
from roomtone.analysis.scoring import Segmenter, Trial
from roomtone.analysis.segment import segment_frames
from roomtone.analysis.tables import FeatureTable
from roomtone.common.times import format_offset
from roomtone_device.errors import RoomtoneError
from roomtone_device.features.frame import FRAME_SECONDS, Frame

_LABEL_SUFFIXES = (
    *(".txt", ".labels.txt", ".labels.csv"),
    *(".TextGrid", ".textgrid", ".eaf", ".rttm", ".tsv", ".csv"),
)


@dataclass(frozen=True)
class LabelledRecording:
    path: Path
    labels_path: Path
    labels: list[Label]

    @classmethod
    def load(
        cls, path: Path, labels_path: Path | None, timezone: tzinfo | None, tier: str | None = None
    ) -> Self:
        """Read the labels of `path`. `labels_path` defaults to a sibling with the same stem."""
        path.stat()  # Report a missing recording as such, and not as missing labels.
        labels_path = labels_path or _find_labels_path(path)
        return cls(path, labels_path, read_labels(labels_path, timezone, tier, path.stem))

    def create_frame_trial(self, frames: Sequence[Frame]) -> Trial:
        """Return a trial of the online detector on `frames`, which are this recording's."""
        if not frames:
            raise RoomtoneError(f"{self.path} contains only digital silence. Give another file.")
        minutes = sum(frame.seconds for frame in frames) / 60
        return self._create_trial(partial(segment_frames, frames), minutes, 0, frames[-1].start)

    def create_table_trial(
        self, table: FeatureTable, create_segmenter: Callable[[FeatureTable], Segmenter]
    ) -> Trial:
        """Return a trial on `table`, which holds the features of this recording."""
        table = table.downsample_to_minutes()
        minutes = len(table.times) * table.step_seconds / 60
        segmenter = create_segmenter(table)
        return self._create_trial(segmenter, minutes, table.start, float(table.times[-1]))

    def _create_trial(
        self, segmenter: Segmenter, minutes: float, first_row_start: float, last_row_start: float
    ) -> Trial:
        """Return a trial whose labels are in seconds after `first_row_start`."""
        is_dated = bool(self.labels) and self.labels[0].start > MIN_UNIX_TIMESTAMP
        if is_dated and first_row_start < MIN_UNIX_TIMESTAMP:
            raise RoomtoneError(
                f"{self.labels_path} gives dates. Give seconds from the start of {self.path.name}."
            )
        duration = last_row_start - first_row_start + FRAME_SECONDS
        if not is_dated and self.labels and self.labels[-1].start > duration + FRAME_SECONDS:
            raise RoomtoneError(
                f"{self.labels_path} has a label at {format_offset(self.labels[-1].start)}, past "
                f"the end of {self.path.name}. Check that the labels belong to this file, and are "
                "in seconds."
            )
        origin = first_row_start if is_dated else 0
        labels = [
            Label(label.start - origin, label.end - origin, label.name) for label in self.labels
        ]
        true_times = extract_boundary_times(labels, 0, last_row_start - first_row_start)
        return Trial(segmenter, minutes, true_times, labels)


def _find_labels_path(path: Path) -> Path:
    stem = Path(path.name.removesuffix(".gz")).stem
    for suffix in _LABEL_SUFFIXES:
        if (labels_path := path.with_name(stem + suffix)) != path and labels_path.is_file():
            return labels_path
    raise RoomtoneError(
        f"{path} has no labels. Put them in {stem}.txt, .TextGrid, .eaf or .rttm in the same "
        "directory, or use --labels."
    )
