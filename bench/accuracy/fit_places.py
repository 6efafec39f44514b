"""Fit the place model's constants on all benchmarks together, and cross-validate them.

    python bench/accuracy/fit_places.py BENCHMARK DATA --rooms ROOMS --days DAYS... --hard HARD...

A third of the people, meetings, clips and phones is left out in turn, and scored with constants
that were fitted without it. A last fit on everything gives the values for `parameters.py`.
The clustering constants are fitted first, and the naming constants on those clusters.
"""

import argparse
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from copy import replace
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import place_data
from place_data import FOLD_COUNT, Diary
from place_replay import MAX_GAP_SECONDS, Minutes, Owner, cluster_diary, join_minutes
from threadpoolctl import threadpool_limits

from roomtone.analysis.matching import count_matches
from roomtone.detection.places.parameters import PlaceParameters

# The initial value and the initial deviation of each constant.
CLUSTERING_CONSTANTS = {
    "fingerprint_weight": (30, 4),
    "fingerprint_threshold": (0.18, 0.02),
    "band_weight": (3, 0.5),
    "coarse_weight": (2.5, 0.3),
    "match_bias": (5.5, 0.8),
    "filtered_bias": (-4, 1),
    "other_recorder_bias": (0.5, 0.6),
    "variability_weight": (0.8, 0.4),
}
NAMING_CONSTANTS = {
    "same_sound_weight": (0.2, 0.05),
    "place_bias": (3, 0.8),
    "distance_weight": (3, 0.5),
    "time_of_day_weight": (0.5, 0.1),
}
# "old" sets have no fingerprints, like a diary from an earlier release.
WEIGHTS = {
    "rooms": 1.5,
    "days": 1,
    "hard": 1.5,
    "spots": 0.8,
    "lives": 0.6,
    "old rooms": 0.2,
    "old days": 0.4,
    "old hard": 0.2,
}
_POPULATION, _ELITE_COUNT, _GENERATION_COUNT = 24, 8, 10

type Benchmarks = dict[str, list[Diary]]
type Scores = dict[str, dict[str, float]]


def score_clusters(
    benchmarks: Benchmarks, parameters: PlaceParameters, fold: int | None = None
) -> Scores:
    """Score the diaries with no edits. With `fold`, only its minutes count."""
    scores = {}
    for name, diaries in benchmarks.items():
        tables = [
            _count_minutes(minutes)
            for diary in diaries
            if (owner := Owner(diary, cluster_diary(diary, parameters), parameters))
            if len((minutes := _select_fold(owner.list_unedited_minutes(), fold)).times)
        ]
        total = sum(table.sum() for table in tables)
        scores[name] = {"purity": sum(table.max(1).sum() for table in tables) / total}
        if name == "lives":  # A real place has many sounds, which only its owner can join.
            longest = [table[np.argsort(-table.sum(1))[:8]] for table in tables]
            scores[name]["eight names"] = sum(table.max(1).sum() for table in longest) / total
        else:
            scores[name]["index"] = np.mean([_compute_rand_index(table) for table in tables])
    return scores


def score_names(
    benchmarks: Benchmarks, clusters: dict, parameters: PlaceParameters, fold: int | None = None
) -> Scores:
    """Score the lives with daily corrections, and the simulated days after eight names."""
    scores = {}
    for name in (name for name in benchmarks if name != "spots"):
        pairs = zip(benchmarks[name], clusters[name], strict=True)
        owners = [Owner(diary, observations, parameters) for diary, observations in pairs]
        if name == "lives":
            parts = [day for owner in owners for day in owner.correct_each_evening()]
        else:
            parts = [owner.name_longest_places() for owner in owners]
        parts = [_select_fold(part, fold) for part in parts]
        minutes = join_minutes(parts)
        is_right = minutes.expected == minutes.shown
        scores[name] = {
            "right": is_right.mean(),
            "wrong": (minutes.is_named & ~is_right).mean(),
            "brier": (np.square(minutes.confidences - is_right) * minutes.is_named).mean(),
        }
        if name == "lives":
            scores[name]["F1"] = _compute_change_f1(parts)
    return scores


def fit_parameters(benchmarks: Benchmarks) -> PlaceParameters:
    def rate_clusters(parameters: PlaceParameters) -> float:
        scores = score_clusters(benchmarks, parameters)
        return sum(WEIGHTS[name] * sum(score.values()) for name, score in scores.items())

    def rate_names(parameters: PlaceParameters) -> float:
        scores = score_names(benchmarks, clusters, parameters)
        lives = scores.pop("lives")
        # Where most places are never named, a wrong name is the worse error.
        others = sum(WEIGHTS[name] * (s["right"] - 3 * s["wrong"]) for name, s in scores.items())
        return others + 6 * (lives["right"] - lives["brier"] + lives["F1"] / 8)

    parameters = _maximize(rate_clusters, PlaceParameters(), CLUSTERING_CONSTANTS)
    clusters = _cluster_all(benchmarks, parameters)
    return _maximize(rate_names, parameters, NAMING_CONSTANTS)


def run_fold(benchmarks: Benchmarks, fold: int | None) -> tuple[PlaceParameters, Scores]:
    """Fit without `fold`, and score it. With None, fit and score everything."""
    training = {
        name: [spans for diary in diaries if (spans := [s for s in diary if s.fold != fold])]
        for name, diaries in benchmarks.items()
    }
    with threadpool_limits(1):
        parameters = fit_parameters(training)
        return parameters, score_all(benchmarks, parameters, fold)


def score_all(benchmarks: Benchmarks, parameters: PlaceParameters, fold: int | None) -> Scores:
    names = score_names(benchmarks, _cluster_all(benchmarks, parameters), parameters, fold)
    clusters = score_clusters(benchmarks, parameters, fold)
    return {name: clusters[name] | names.get(name, {}) for name in benchmarks}


def print_scores(title: str, results: list[Scores]) -> None:
    print(title)
    for name, score in results[0].items():
        means = (f"{key} {np.mean([scores[name][key] for scores in results]):.3f}" for key in score)
        print(f"  {name:10}", *means, sep="  ")


def _cluster_all(benchmarks: Benchmarks, parameters: PlaceParameters) -> dict:
    return {
        name: [cluster_diary(diary, parameters) for diary in diaries]
        for name, diaries in benchmarks.items()
    }


def _maximize(
    rate: Callable[[PlaceParameters], float], parameters: PlaceParameters, constants: dict
) -> PlaceParameters:
    """Search by the cross-entropy method, whose averaging avoids the narrow peaks of a score."""

    def build_parameters(values: np.ndarray) -> PlaceParameters:
        return replace(
            parameters,
            **{
                name: round(max(value, 0.01) if name.endswith("weight") else value, 3)
                for name, value in zip(constants, values.tolist(), strict=True)
            },
        )

    rng = np.random.default_rng(0)
    mean, deviation = np.array(list(constants.values()), float).T
    for _ in range(_GENERATION_COUNT):
        population = rng.normal(mean, deviation, (_POPULATION, len(mean)))
        ratings = [rate(build_parameters(values)) for values in population]
        mean = population[np.argsort(ratings)[-_ELITE_COUNT:]].mean(0)
        deviation *= 0.9
    return build_parameters(mean)


def _select_fold(minutes: Minutes, fold: int | None) -> Minutes:
    return minutes if fold is None else minutes.select(minutes.folds == fold)


def _count_minutes(minutes: Minutes) -> np.ndarray:
    """Return the minutes of each shown place (rows) at each true place (columns)."""
    rows, columns = (
        np.unique(x, return_inverse=True)[1] for x in (minutes.shown, minutes.expected)
    )
    table = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(table, (rows, columns), minutes.weights)
    return table


def _compute_rand_index(table: np.ndarray) -> float:
    both, shown, expected, total = (
        np.sum(counts * (counts - 1)) for counts in (table, table.sum(1), table.sum(0), table.sum())
    )
    chance = shown * expected / total
    return (both - chance) / ((shown + expected) / 2 - chance)


def _compute_change_f1(days: list[Minutes]) -> float:
    match_count = change_count = 0
    for day in days:
        is_contiguous = np.diff(day.times) <= MAX_GAP_SECONDS
        true, found = (
            day.times[1:][(places[1:] != places[:-1]) & is_contiguous].tolist()
            for places in (day.expected, day.shown)
        )
        match_count += count_matches(true, found, MAX_GAP_SECONDS)
        change_count += len(true) + len(found)
    return 2 * match_count / change_count


def load_benchmarks(arguments: argparse.Namespace) -> Benchmarks:
    benchmarks = {
        "rooms": place_data.load_rooms(arguments.rooms),
        "days": list(map(place_data.load_days, arguments.days)),
        "hard": list(map(place_data.load_days, arguments.hard)),
    }
    for name, diaries in list(benchmarks.items()):
        benchmarks[f"old {name}"] = list(map(place_data.remove_fingerprints, diaries))
    return benchmarks | {
        "spots": place_data.load_spots(arguments.benchmark, arguments.data / "spots"),
        "lives": place_data.load_lives(arguments.benchmark, arguments.data / "lives"),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("benchmark", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rooms", type=Path, required=True)
    parser.add_argument("--days", type=Path, nargs="+", required=True)
    parser.add_argument("--hard", type=Path, nargs="+", required=True, help="days with conditions")
    run = partial(run_fold, load_benchmarks(parser.parse_args()))
    with ProcessPoolExecutor() as pool:
        (fitted, fitted_scores), *folds = pool.map(run, [None, *range(FOLD_COUNT)])
    print_scores("Left out of the fit, mean of the folds:", [scores for _, scores in folds])
    print_scores("Fitted on everything:", [fitted_scores])
    for constant, value in asdict(fitted).items():
        print(f"{constant} = {value}  # Folds:", *(getattr(p, constant) for p, _ in folds))
