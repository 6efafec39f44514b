"""Replay real lives with no corrections, and with a position on two days only.

    python bench/accuracy/positions.py BENCHMARK LIVES...

The lives have no coordinates, so each reported place gets a simulated position. A GPX track of the
first two days with reports is imported, and all other days are scored. A place counts as named by
the waypoint at its position; a place without one is wrong.
"""

import argparse
import tempfile
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from external import load_benchmark
from gpxpy.gpx import GPX, GPXTrack, GPXTrackPoint, GPXTrackSegment, GPXWaypoint

from roomtone.common.config import Config
from roomtone.common.context import AppContext
from roomtone.common.data_directory import DataDirectory
from roomtone.operations.imports import import_file
from roomtone.pipeline.intake import store_messages
from roomtone.pipeline.writer import open_writer
from roomtone.storage.places import list_places
from roomtone.storage.queries import list_episodes
from roomtone.storage.timelines import QueryFilter
from roomtone_device.protocol.messages import decode_message

TRACK_DAY_COUNT = 2
SPACING_DEGREES = 0.05
NOISE_DEGREES = 25 / 111_195


def simulate_track(life: Any, rows: np.ndarray) -> str:
    """Return GPX with a fix for each of `rows`. A track ends where the reports pause for 10 min."""
    document, generator = GPX(), np.random.default_rng(0)
    latitudes = {p: 10 + SPACING_DEGREES * i for i, p in enumerate(np.unique(life.places))}
    document.waypoints = [
        GPXWaypoint(lat, 10, name=str(name)) for name, lat in latitudes.items() if name
    ]
    for track_rows in np.split(rows, np.flatnonzero(np.diff(life.times[rows]) > 600) + 1):
        points = [
            GPXTrackPoint(
                *generator.normal([latitudes[life.places[row]], 10], NOISE_DEGREES).tolist(),
                time=datetime.fromtimestamp(life.times[row] + 30, UTC),
            )
            for row in track_rows
        ]
        document.tracks.append(track := GPXTrack())
        track.segments.append(GPXTrackSegment(points))
    return document.to_xml()


def replay_life(benchmark: ModuleType, path: Path) -> Counter[str]:
    """Return counts of minutes. Each day is scored on its own evening."""
    life, counts = benchmark.load_life(path), Counter[str]()
    track_days = np.unique(life.days[life.places != ""])[:TRACK_DAY_COUNT]
    track_minutes = Counter(life.places[life.get_labelled(np.isin(life.days, track_days))].tolist())
    with tempfile.TemporaryDirectory() as directory:
        context = AppContext(Config(), DataDirectory(Path(directory)))
        for day in range(life.days.max() + 1):
            with open_writer(context) as writer:
                encoded = benchmark.encode_day(life, np.flatnonzero(life.days == day))
                store_messages(writer, list(map(decode_message, encoded)))
                names = {
                    p.id: p.suggested_name or "" for p in list_places(writer.db, QueryFilter())
                }
                episodes = [
                    SimpleNamespace(start=e.start, end=e.end, place=names.get(e.place_id, ""))
                    for e in list_episodes(writer.db, QueryFilter())
                ]
            rows = life.get_labelled(life.days == day)
            if day in track_days:
                (track_path := Path(directory) / "day.gpx").write_text(simulate_track(life, rows))
                import_file(context, track_path)
            elif len(rows):
                expected = life.places[rows]
                predicted = benchmark.replay.get_places_at(episodes, life.times[rows] + 30)
                counts.update(
                    total=len(rows),
                    correct=int((expected == predicted).sum()),
                    unnamed=int((predicted == "").sum()),
                    reachable=int(np.isin(expected, list(track_minutes)).sum()),
                    commonest=int((expected == track_minutes.most_common(1)[0][0]).sum()),
                )
    return counts


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("benchmark", type=Path)
    parser.add_argument("lives", type=Path, nargs="+")
    arguments = parser.parse_args()
    benchmark, totals = load_benchmark(arguments.benchmark), {"all": Counter[str]()}
    for directory in arguments.lives:
        paths = sorted(directory.glob("*.csv.gz"))
        totals[str(directory)] = sum((replay_life(benchmark, path) for path in paths), Counter())
        totals["all"] += totals[str(directory)]
    for name, counts in totals.items():
        total = counts.pop("total")
        print(name, f"{total} min", *(f"{key} {n / total:.3f}" for key, n in counts.items()))
