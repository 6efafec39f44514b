"""Measure boundary accuracy, latency and withdrawals on labelled days.

python bench/accuracy/boundaries.py DAYS... [--degraded]
"""

import argparse
import time
from pathlib import Path

import numpy as np
from labelled_days import DEGRADATIONS, read_days

from roomtone.analysis.matching import TOLERANCE_SECONDS, count_matches
from roomtone.detection.detector import Detector
from roomtone.detection.events import get_active_boundaries

MAX_SHORT_TRIP_SECONDS = 300


def measure_boundaries(directories: list[Path], degradation: str | None) -> str:
    true_count = detected_count = matched_count = announced_count = frame_count = 0
    cpu_seconds = 0.0
    distances, latencies, short_trips = [], [], []
    for frames, visits in read_days(directories, degradation):
        detector, start_time = Detector(), time.process_time()
        events = [event for frame in frames for event in detector.push(frame)]
        cpu_seconds += time.process_time() - start_time
        boundaries, true_times = (
            get_active_boundaries(events),
            [visit.start for visit in visits[1:]],
        )
        times = np.array([boundary.time for boundary in boundaries])
        frame_count += len(frames)
        true_count, detected_count = true_count + len(true_times), detected_count + len(times)
        matched_count += count_matches(true_times, times, TOLERANCE_SECONDS)
        announced_count += len({event.id for event in events})
        for true_time in true_times:
            nearest = boundaries[np.abs(times - true_time).argmin()]
            if abs(nearest.time - true_time) <= TOLERANCE_SECONDS:
                distances.append(abs(nearest.time - true_time))
                latencies.append(nearest.announced - true_time)
        short_trips += [
            count_matches([visit.start, visit.end], times, TOLERANCE_SECONDS) == 2
            for visit in visits[1:-1]
            if visit.end - visit.start <= MAX_SHORT_TRIP_SECONDS
        ]
    return (
        f"F1 {2 * matched_count / (true_count + detected_count):.3f}, "
        f"missed {true_count - matched_count} of {true_count}, "
        f"false {detected_count - matched_count}, median distance {np.median(distances):.0f} s, "
        f"median latency {np.median(latencies):.0f} s, "
        f"withdrawn {1 - detected_count / announced_count:.1%}, "
        f"short trips {sum(short_trips)} of {len(short_trips)}, "
        f"{1e6 * cpu_seconds / frame_count:.0f} µs per frame"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directories", type=Path, nargs="+")
    parser.add_argument(
        "--degraded", action="store_true", help="also measure with each ffmpeg degradation"
    )
    args = parser.parse_args()
    for degradation in (None, *(DEGRADATIONS if args.degraded else ())):
        print(
            f"{degradation or 'clean':10} {measure_boundaries(args.directories, degradation)}",
            flush=True,
        )
