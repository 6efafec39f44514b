"""Replay real lives into a diary, with a simulated user who corrects it each evening.

    python bench/accuracy/lives.py BENCHMARK LIVES [--policy review]

BENCHMARK is the directory of the external benchmark, whose `lives.py` rebuilds the frames. This
script runs the pipeline in-process, so that it can answer the review queue and read each guess's
confidence. Each day from the third is scored before that evening's edits.

With `--policy names`, no edit is made. At the end, each of the `--count` longest places gets the
name that was reported for most of its minutes, and all minutes are scored.
"""

import argparse
import tempfile
from collections import Counter
from itertools import pairwise
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from external import load_benchmark

from roomtone.common.config import Config
from roomtone.common.context import AppContext
from roomtone.common.data_directory import DataDirectory
from roomtone.operations.edits.apply import apply_edit
from roomtone.operations.edits.assignments import AssignSpan
from roomtone.operations.review import list_questions
from roomtone.pipeline.intake import store_messages
from roomtone.pipeline.reader import open_reader
from roomtone.pipeline.writer import open_writer
from roomtone.storage.queries import list_episodes
from roomtone.storage.records import is_guessed_name
from roomtone.storage.timelines import QueryFilter, Span
from roomtone_device.protocol.messages import decode_message

TIMELINE = "source:phone"
MAX_SKIPPED_QUESTIONS = 15
CONFIDENCE_EDGES = 0, 0.5, 0.7, 0.9, 1


def answer_questions(context: AppContext, life: Any, count: int) -> None:
    """Answer with the commonest reported place. Skip a span for which nothing was reported."""
    skipped: set[Span] = set()
    while count and len(skipped) < MAX_SKIPPED_QUESTIONS:
        with open_reader(context.data_directory) as db:
            spans = [question.span for question in list_questions(db, len(skipped) + 1)]
        if not (span := next((span for span in spans if span not in skipped), None)):
            return
        rows = life.get_labelled((life.times + 30 >= span.start) & (life.times + 30 < span.end))
        if len(rows):
            [(place, _)] = Counter(life.places[rows].tolist()).most_common(1)
            apply_edit(context, AssignSpan(span, place))
            count -= 1
        else:
            skipped.add(span)


def name_longest_places(expected: np.ndarray, predicted: np.ndarray, count: int) -> np.ndarray:
    names = {
        place: Counter(expected[predicted == place].tolist()).most_common(1)[0][0]
        for place, _ in Counter(predicted.tolist()).most_common(count)
    }
    return np.array([names.get(place, place) for place in predicted.tolist()])


def replay_life(
    benchmark: ModuleType, path: Path, policy: str, count: int, result: Any
) -> list[tuple[float, bool]]:
    """Add to `result`. Return the confidence of each guessed minute, and whether it is right."""
    life, guesses = benchmark.load_life(path), []
    with tempfile.TemporaryDirectory() as directory:
        context = AppContext(Config(), DataDirectory(Path(directory)))
        for day in range(life.days.max() + 1):
            with open_writer(context) as writer:
                encoded = benchmark.encode_day(life, np.flatnonzero(life.days == day))
                store_messages(writer, list(map(decode_message, encoded)))
                episodes = list_episodes(writer.db, QueryFilter())
            rows = life.get_labelled(life.days == day)
            if not len(rows) or policy == "names":
                continue
            predicted = benchmark.replay.get_places_at(episodes, life.times[rows] + 30)
            if day >= benchmark.FIRST_SCORED_DAY and len(life.get_labelled(life.days < day)):
                result.add_day(life.times[rows], life.places[rows], predicted)
                indices = np.searchsorted([e.start for e in episodes], life.times[rows] + 30) - 1
                guesses += (
                    (episode.confidence, episode.place == place)
                    for index, place in zip(indices, life.places[rows], strict=True)
                    if is_guessed_name((episode := episodes[index]).place, episode.confidence)
                )
            if policy == "review":
                answer_questions(context, life, count)
                continue
            for visit in benchmark.choose_corrections(life, rows, predicted, count):
                span = Span(TIMELINE, life.times[visit[0]], life.times[visit[-1]] + 60)
                apply_edit(context, AssignSpan(span, str(life.places[visit[0]])))
    if policy == "names" and len(rows := life.get_labelled(life.days >= 0)):
        predicted = benchmark.replay.get_places_at(episodes, life.times[rows] + 30)
        expected = life.places[rows]
        result.add_day(life.times[rows], expected, name_longest_places(expected, predicted, count))
    return guesses


def print_calibration(confidences: np.ndarray, is_right: np.ndarray) -> None:
    for low, high in pairwise(CONFIDENCE_EDGES):
        if (is_in_bin := (confidences >= low) & (confidences < high)).any():
            print(
                f"{is_in_bin.sum():6} minutes guessed at {confidences[is_in_bin].mean():.0%}: "
                f"{is_right[is_in_bin].mean():.0%} right"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("benchmark", type=Path)
    parser.add_argument("lives", type=Path)
    parser.add_argument(
        "--policy", choices=["corrections", "review", "names"], default="corrections"
    )
    parser.add_argument("--count", type=int, default=5, help="edits in one evening, or names")
    arguments = parser.parse_args()
    benchmark = load_benchmark(arguments.benchmark)
    result = benchmark.Result()
    guesses = []
    for path in sorted(arguments.lives.glob("*.csv.gz")):
        guesses += replay_life(benchmark, path, arguments.policy, arguments.count, result)
    print(f"accuracy {result.correct_minutes / result.total_minutes:.3f}  {result.boundaries}")
    if guesses:
        print_calibration(*np.array(guesses).T)
