"""Replay labelled days for a year, and print the detector's time and memory per quarter.

python bench/accuracy/year.py DAYS...
"""

import argparse
import pickle
import time
from copy import replace
from itertools import cycle, islice
from pathlib import Path

from labelled_days import read_days

from roomtone.detection.detector import Detector
from roomtone_device.features.frame import FRAME_SECONDS

FRAMES_PER_QUARTER = 365 * 24 * 60 // 4

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directories", type=Path, nargs="+")
    day_frames = [
        frame for frames, _ in read_days(parser.parse_args().directories) for frame in frames
    ]
    year_frames = (
        replace(frame, start=FRAME_SECONDS * i) for i, frame in enumerate(cycle(day_frames))
    )
    detector = Detector()
    for quarter in range(1, 5):
        frames, start_time = list(islice(year_frames, FRAMES_PER_QUARTER)), time.process_time()
        boundary_count = sum(
            event.state == "confirmed" for frame in frames for event in detector.push(frame)
        )
        cpu_seconds = time.process_time() - start_time
        # A pickle includes every referenced object, even one that a snapshot omits.
        print(
            f"quarter {quarter}: {1e6 * cpu_seconds / FRAMES_PER_QUARTER:.0f} µs per frame, "
            f"state {len(pickle.dumps(detector)) / 1000:.0f} kB, {boundary_count} boundaries",
            flush=True,
        )
