"""Labelled diaries for `fit_places.py`, already cut at the detector's changes of sound."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import replace
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from external import load_benchmark
from labelled_days import list_label_paths, read_days

from roomtone.analysis.segment import segment_frames
from roomtone.detection.gaps import split_at_gaps
from roomtone.detection.places.samples import SpanSamples, encode_samples
from roomtone.pipeline.places.sampling import select_sampled_frames
from roomtone_device.features.frame import Frame
from roomtone_device.protocol.messages import decode_message
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY

FOLD_COUNT = 3
_SHUFFLE_COUNT = 6  # One early join decides the score of a small diary, so its order is varied.
_MAX_TRACK_MINUTES = 30


@dataclass(frozen=True)
class LabelledSpan:
    source: str
    start: float
    end: float
    samples: SpanSamples
    times: np.ndarray
    """The middle of each frame."""
    labels: np.ndarray
    """The true place at each of `times`; empty if it is unknown."""
    fold: int
    """Of its person, meeting, clip or phone."""
    weight: float = 1
    """Of each of its minutes in a score."""


type Diary = list[LabelledSpan]


def load_days(directory: Path) -> Diary:
    """Load simulated days. A fold is a third of the places."""
    diary = []
    days = zip(list_label_paths(directory), read_days([directory]), strict=True)
    for index, (path, (frames, visits)) in enumerate(days):
        source_path = path.with_suffix(".source")
        source = source_path.read_text() if source_path.exists() else ""
        starts = [visit.start for visit in visits]
        indices = np.searchsorted(starts, [frame.start + frame.seconds / 2 for frame in frames]) - 1
        labels = np.array([visit.name for visit in visits])[indices]
        frames = [replace(frame, start=frame.start + index * SECONDS_PER_DAY) for frame in frames]
        diary += _cut_frames(frames, labels, source)
    return [replace(span, fold=_get_fold(get_main_label(span))) for span in diary]


def load_rooms(directory: Path) -> list[Diary]:
    """Load days of real meetings, in several orders. A fold is a third of the meetings."""
    spans = load_days(directory)
    meetings = [
        [replace(span, fold=index % FOLD_COUNT) for span in spans[start:end]]
        for index, (start, end) in enumerate(pairwise([*_find_meeting_starts(spans), len(spans)]))
    ]
    return _shuffle_visits(meetings)


def load_spots(benchmark: Path, directory: Path) -> list[Diary]:
    """Load the phones' tracks, in several orders. A fold is a third of the phones."""
    module, tracks = load_benchmark(benchmark, "spots"), []
    for track in module.load_tracks(directory):
        frames = _decode_frames(module.encode_track(track))
        spans = _cut_frames(frames, np.array([track.spot or ""] * len(frames)))
        fold = _get_fold((track.spot or str(track.start)).partition("/")[0])
        weight = min(1, _MAX_TRACK_MINUTES / len(frames))
        tracks.append([replace(span, fold=fold, weight=weight) for span in spans])
    return [[span for track in tracks for span in track], *_shuffle_visits(tracks)[1:]]


def load_lives(benchmark: Path, directory: Path) -> list[Diary]:
    """Load a diary for each person. A fold is a third of the people."""
    module, diaries = load_benchmark(benchmark), []
    for index, path in enumerate(sorted(directory.glob("*.csv.gz"))):
        life = module.load_life(path)
        frames = _decode_frames(module.encode_day(life, np.arange(len(life.times))))
        # Shifted so that each of the benchmark's days, which begin before dawn, is a day in UTC.
        frames = [replace(f, start=f.start - module.DAY_START_UTC_SECONDS) for f in frames]
        diaries.append(
            [replace(s, fold=index % FOLD_COUNT) for s in _cut_frames(frames, life.places)]
        )
    return diaries


def remove_fingerprints(diary: Diary) -> Diary:
    """Return `diary` as an earlier release recorded it."""
    return [replace(span, samples=SpanSamples(span.samples.rows, 0, None)) for span in diary]


def get_main_label(span: LabelledSpan) -> str:
    return Counter(span.labels.tolist()).most_common(1)[0][0]


def _get_fold(name: str) -> int:
    return zlib.crc32(name.encode()) % FOLD_COUNT


def _decode_frames(encoded: Sequence[bytes]) -> list[Frame]:
    messages = map(decode_message, encoded)
    return [Frame.unpack(m.origin + m.offset, m.seconds, m.features) for m in messages]


def _cut_frames(
    frames: list[Frame], labels: np.ndarray, source: str = ""
) -> Iterator[LabelledSpan]:
    times = np.array([frame.start + frame.seconds / 2 for frame in frames])
    for _, run_frames in split_at_gaps(frames):
        run = list(run_frames)
        changes = sorted(boundary.offset for boundary in segment_frames(run, 1))
        for start, end in pairwise([run[0].start, *changes, run[-1].start + run[-1].seconds]):
            if (is_inside := (times >= start) & (times < end)).any():
                data = encode_samples(select_sampled_frames(run, start, end))
                samples = SpanSamples.decode(data)
                yield LabelledSpan(
                    source, start, end, samples, times[is_inside], labels[is_inside], 0
                )


def _find_meeting_starts(spans: Diary) -> list[int]:
    """Return the index of each meeting's first span. The trip after it belongs to it."""
    labels = ["", *map(get_main_label, spans)]
    return [i for i, (old, new) in enumerate(pairwise(labels)) if new != old and "room" in new]


def _shuffle_visits(visits: list[Diary]) -> list[Diary]:
    """Return diaries with one of `visits` on each day."""
    diaries = []
    for seed in range(_SHUFFLE_COUNT):
        diary = []
        for day, index in enumerate(np.random.default_rng(seed).permutation(len(visits))):
            shift = SECONDS_PER_DAY * (day - visits[index][0].start // SECONDS_PER_DAY)
            diary += (
                replace(s, start=s.start + shift, end=s.end + shift, times=s.times + shift)
                for s in visits[index]
            )
        diaries.append(diary)
    return diaries
