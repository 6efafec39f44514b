"""Check that one looped recording gives no boundary, and three in sequence give two.

python bench/accuracy/loops.py CLIPS
"""

import argparse
import csv
from copy import replace
from pathlib import Path

import numpy as np

from roomtone.analysis.segment import segment_frames
from roomtone_device.audio.reader import read_samples
from roomtone_device.features.frame import FRAME_SAMPLES, FRAME_SECONDS, Frame
from roomtone_device.features.framer import compute_frame

VISIT_MINUTES = 15
TRIPLE_COUNT = 2000
TOLERANCE_SECONDS = 90


def load_looped_places(clip_directory: Path) -> dict[str, list[Frame]]:
    """Return frames of the first clip of each place, looped and normalized to one level."""
    with (clip_directory / "manifest.tsv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["kind"] == "place"]
    places = {}
    for name in {row["group"]: row["id"] for row in reversed(rows)}.values():
        clip = np.concatenate(list(read_samples(clip_directory / f"{name}.opus")))
        loop = np.resize(0.03 * clip / clip.std(), VISIT_MINUTES * FRAME_SAMPLES)
        places[name] = [compute_frame(samples) for samples in np.split(loop, VISIT_MINUTES)]
    return places


def detect_boundaries(*visits: list[Frame]) -> list[float]:
    frames = [frame for visit in visits for frame in visit]
    retimed_frames = (replace(frame, start=FRAME_SECONDS * i) for i, frame in enumerate(frames))
    return [boundary.offset for boundary in segment_frames(retimed_frames, 1)]


def measure_loops(places: dict[str, list[Frame]]) -> str:
    rng = np.random.default_rng(0)
    true_times = VISIT_MINUTES * FRAME_SECONDS * np.array([1, 2])
    correct_count = missed_count = 0
    for _ in range(TRIPLE_COUNT):
        detected_times = detect_boundaries(
            *(places[name] for name in rng.choice(list(places), 3, replace=False))
        )
        correct_count += (
            len(detected_times) == 2
            and np.abs(detected_times - true_times).max() <= TOLERANCE_SECONDS
        )
        missed_count += len(detected_times) < 2
    stable_count = sum(
        not detect_boundaries(*[frames] * (8 * 60 // VISIT_MINUTES)) for frames in places.values()
    )
    return (
        f"{correct_count} of {TRIPLE_COUNT} triples correct, {missed_count} with a miss; "
        f"{stable_count} of {len(places)} places give no boundary in 8 hours"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clips", type=Path)
    print(measure_loops(load_looped_places(parser.parse_args().clips)))
