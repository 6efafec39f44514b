"""Store labelled days one frame at a time, and measure how soon a return is recognised.

python bench/accuracy/returns.py DAYS

A return is recognised once the current episode has a place whose minutes so far mostly carry the
visit's label. A first visit is correct if it ends with a new place.
"""

import argparse
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
from labelled_days import read_days

from roomtone.analysis.label import Label
from roomtone.common.data_directory import DataDirectory
from roomtone.pipeline.intake import store_messages
from roomtone.pipeline.writer import Writer
from roomtone.storage.connection import query_scalar
from roomtone_device.protocol.messages import FrameMessage
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY

FIRST_DAY_TIMESTAMP = 1_772_442_000
TARGET_LATENCY_SECONDS = 300
CURRENT_PLACE_QUERY = "SELECT place_id FROM episodes ORDER BY start DESC LIMIT 1"


def replay_visits(directory: Path, writer: Writer) -> Iterator[tuple[Label, dict[float, int]]]:
    """Yield each visit, with the current place id at each offset into it, in seconds."""
    for day, (frames, visits) in enumerate(read_days([directory])):
        for visit in visits:
            place_ids = {}
            for frame in frames:
                if visit.start < (now := frame.start + frame.seconds) <= visit.end:
                    recording = "bench", f"day-{day}", FIRST_DAY_TIMESTAMP + day * SECONDS_PER_DAY
                    store_messages(
                        writer,
                        [
                            FrameMessage(
                                *recording,
                                frame.start,
                                frame.seconds,
                                frame.pack(),
                                fingerprint=frame.fingerprint,
                            )
                        ],
                    )
                    place_ids[now - visit.start] = query_scalar(writer.db, CURRENT_PLACE_QUERY)
            yield visit, place_ids


def measure_returns(directory: Path, writer: Writer) -> str:
    label_minutes: defaultdict[int, Counter[str]] = defaultdict(Counter)
    latencies, first_visit_results = [], []
    for visit, place_ids in replay_visits(directory, writer):
        names = {
            place_id: minutes.most_common(1)[0][0] for place_id, minutes in label_minutes.items()
        }
        final_place_id = place_ids[max(place_ids)]
        if any(visit.name in minutes for minutes in label_minutes.values()):
            correct_offsets = (
                offset
                for offset, place_id in place_ids.items()
                if names.get(place_id) == visit.name
            )
            latencies.append(min(correct_offsets, default=np.inf))
        else:
            first_visit_results.append(final_place_id not in names)
        label_minutes[final_place_id][visit.name] += len(place_ids)
    prompt_count = sum(latency <= TARGET_LATENCY_SECONDS for latency in latencies)
    return (
        f"{len(latencies)} returns: median latency {np.median(latencies):.0f} s, "
        f"{prompt_count} within {TARGET_LATENCY_SECONDS} s, "
        f"{np.isinf(latencies).sum()} never; "
        f"{sum(first_visit_results)} of {len(first_visit_results)} first visits are new"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directory", type=Path)
    directory = parser.parse_args().directory
    with (
        tempfile.TemporaryDirectory() as data_path,
        closing(Writer(DataDirectory(Path(data_path)))) as writer,
    ):
        print(measure_returns(directory, writer))
