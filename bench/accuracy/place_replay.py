"""Runs the place model on labelled diaries, with a simulated owner and no database."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
from place_data import Diary

from roomtone.detection.places import clustering, naming
from roomtone.detection.places.parameters import PlaceParameters
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY

_NAME_COUNT = 8
_CORRECTIONS_PER_DAY = 5
_MIN_WRONG_MINUTES = 3
_FIRST_SCORED_DAY = 2
MAX_GAP_SECONDS = 300


class Minutes(NamedTuple):
    """One entry for each labelled minute. An unnamed place is shown as its number."""

    times: np.ndarray
    expected: np.ndarray
    shown: np.ndarray
    confidences: np.ndarray
    folds: np.ndarray
    weights: np.ndarray

    def select(self, mask: np.ndarray) -> Minutes:
        return Minutes(*(column[mask] for column in self))

    @property
    def is_named(self) -> np.ndarray:
        return ~np.char.isdigit(self.shown)


def join_minutes(parts: list[Minutes]) -> Minutes:
    return Minutes(*map(np.concatenate, zip(*parts, strict=True)))


def cluster_diary(diary: Diary, parameters: PlaceParameters) -> list[naming.Observation]:
    """Return each span with its sound. A span's id is its index."""
    memberships = {}
    for source in {span.source for span in diary}:
        spans = [
            clustering.SoundSpan(i, span.samples, i > 0 and span.start == diary[i - 1].end)
            for i, span in enumerate(diary)
            if span.source == source
        ]
        for member in clustering.cluster_spans(spans, clustering.ClusterHistory(), parameters):
            memberships[member.span_id] = member
    observations: list[naming.Observation] = []
    linkable_indices: list[int] = []
    for index, span in enumerate(diary):
        _, profile, cluster, _ = memberships[index]
        sound_id = observations[cluster.id].sound_id if cluster.size > 1 else index
        if cluster.size == 1 and (
            others := [i for i in linkable_indices if diary[i].source != span.source]
        ):
            references = np.array([memberships[i].cluster.profile for i in others])
            [log_odds] = clustering.compute_link_log_odds(profile[None], references, parameters)
            if log_odds.max() > 0:
                sound_id = observations[others[log_odds.argmax()]].sound_id
        linkable_indices += [index] * clustering.is_linkable(cluster.size)
        times = span.start, span.end
        observations.append(naming.Observation(index, sound_id, span.samples, profile, times))
    return observations


class Owner:
    """Makes statements about one clustered diary, and reads what it then shows."""

    def __init__(
        self, diary: Diary, observations: list[naming.Observation], parameters: PlaceParameters
    ) -> None:
        self._diary, self._observations, self._parameters = diary, observations, parameters
        self._stated_seconds: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self._places: dict[str, naming.StatedPlace | None] = {}
        self._span_indices = np.repeat(np.arange(len(diary)), [len(s.times) for s in diary])
        self._minutes = Minutes(
            np.concatenate([span.times for span in diary]),
            np.concatenate([span.labels for span in diary]),
            np.array([str(o.sound_id) for o in observations])[self._span_indices],
            np.ones(len(self._span_indices)),
            np.array([span.fold for span in diary])[self._span_indices],
            np.array([span.weight for span in diary])[self._span_indices],
        )
        self._rows = np.flatnonzero(self._minutes.expected != "")

    def list_unedited_minutes(self) -> Minutes:
        return self._minutes.select(self._rows)

    def name_longest_places(self) -> Minutes:
        """Name the longest sounds of the first half, and return the minutes of the second."""
        early_rows, late_rows = np.array_split(self._rows, 2)
        early = self._minutes.select(early_rows)
        for sound, _ in Counter(early.shown.tolist()).most_common(_NAME_COUNT):
            [(name, _)] = Counter(early.expected[early.shown == sound].tolist()).most_common(1)
            self._state_rows(early_rows[early.shown == sound], name)
        return self._guess_rows(late_rows)

    def correct_each_evening(self) -> list[Minutes]:
        """State each day's visits with the most wrong minutes. Return the days before that."""
        days = np.unique(self._minutes.times // SECONDS_PER_DAY, return_inverse=True)[1]
        scored_days = []
        for day_index, day in enumerate(np.unique(days[self._rows])):
            rows = self._rows[days[self._rows] == day]
            minutes = self._guess_rows(rows)
            scored_days += [minutes] * int(day_index > 0 and day >= _FIRST_SCORED_DAY)
            expected, is_wrong = minutes.expected, minutes.expected != minutes.shown
            is_end = (expected[1:] != expected[:-1]) | (np.diff(minutes.times) > MAX_GAP_SECONDS)
            visits = np.split(np.arange(len(rows)), np.flatnonzero(is_end) + 1)
            visits.sort(key=lambda visit: -is_wrong[visit].sum())
            for visit in visits[:_CORRECTIONS_PER_DAY]:
                if is_wrong[visit].sum() >= _MIN_WRONG_MINUTES:
                    self._state_rows(rows[visit], expected[visit[0]])
        return scored_days

    def _state_rows(self, rows: np.ndarray, name: str) -> None:
        seconds = self._stated_seconds[name]
        seconds.update({i: 60 * n for i, n in Counter(self._span_indices[rows].tolist()).items()})
        learnt = [
            (self._observations[index], minutes)
            for index in sorted(seconds, reverse=True)
            if (span := self._diary[index])
            if (minutes := naming.compute_learnt_minutes(seconds[index], span.end - span.start))
        ]
        exemplars = [learnt[i] for i in naming.select_exemplars(o.sound_id for o, _ in learnt)]
        if exemplars:
            self._places[name] = naming.StatedPlace(*zip(*exemplars, strict=True), self._parameters)

    def _guess_rows(self, rows: np.ndarray) -> Minutes:
        indices, inverse = np.unique(self._span_indices[rows], return_inverse=True)
        observations, names = [self._observations[i] for i in indices], list(self._places)
        log_odds = [place.compute_log_odds(observations) for place in self._places.values()]
        guesses = [
            naming.choose_place({id: float(row[i]) for id, row in enumerate(log_odds)}, -1, 1)
            for i in range(len(indices))
        ]
        shown = [
            names[guess.place_id] if guess.place_id >= 0 else str(observation.sound_id)
            for guess, observation in zip(guesses, observations, strict=True)
        ]
        return self._minutes.select(rows)._replace(
            shown=np.array(shown)[inverse],
            confidences=np.array([guess.confidence for guess in guesses])[inverse],
        )
