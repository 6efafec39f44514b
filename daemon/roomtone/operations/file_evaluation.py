"""Compares the boundaries and places of one recording with its labels."""

from collections.abc import Callable
from dataclasses import dataclass

from roomtone.analysis.boundary_errors import BoundaryError, list_boundary_errors
from roomtone.analysis.evaluation import LabelledRecording
from roomtone.analysis.place_scoring import PlaceScore, score_places
from roomtone.analysis.progress import ProgressCallback
from roomtone.analysis.scoring import Score, Segmenter, Trial
from roomtone.analysis.tables import FeatureTable
from roomtone_device.audio.frames import read_frames
lazy from roomtone.operations.file_episodes import compute_episodes


@dataclass(frozen=True)
class Evaluation:
    score: Score
    errors: list[BoundaryError]
    curve: list[Score]
    """The score at each of `PENALTY_EXPONENTS`; empty if only the errors were requested."""
    place_score: PlaceScore | None


@dataclass(frozen=True)
class Evaluator:
    penalty: float
    tolerance: float
    errors_only: bool

    def evaluate_audio(
        self, recording: LabelledRecording, progress: ProgressCallback | None = None
    ) -> Evaluation:
        frames = list(read_frames(recording.path, progress))
        trial, place_score = recording.create_frame_trial(frames), None
        if not self.errors_only:
            detected = [episode.to_label() for episode in compute_episodes(frames, self.penalty)]
            place_score = score_places(trial.labels, detected)
        return self._evaluate_trial(trial, place_score)

    def evaluate_table(
        self,
        recording: LabelledRecording,
        table: FeatureTable,
        create_segmenter: Callable[[FeatureTable], Segmenter],
    ) -> Evaluation:
        """Score the boundaries alone, because the place model needs frames."""
        return self._evaluate_trial(recording.create_table_trial(table, create_segmenter), None)

    def _evaluate_trial(self, trial: Trial, place_score: PlaceScore | None) -> Evaluation:
        boundaries = trial.segmenter(self.penalty)
        return Evaluation(
            trial.score_boundaries(boundaries, self.tolerance),
            list_boundary_errors(trial.true_times, boundaries, trial.labels, self.tolerance),
            [] if self.errors_only else trial.compute_curve(self.tolerance),
            place_score,
        )
