"""Computes the odds of the stated places for sound spans, a week of the diary at a time."""

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from itertools import batched, groupby
from math import inf
from typing import NamedTuple

from roomtone.detection.places.naming import Observation, StatedPlace, select_exemplars
from roomtone.detection.places.parameters import PlaceParameters
from roomtone.detection.places.profiles import decode_profiles
from roomtone.detection.places.samples import SpanSamples
from roomtone.storage import sound_spans, stated_spans
from roomtone.storage.sound_spans import SpanRow
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY

_WEEK_SECONDS = 7 * SECONDS_PER_DAY
# A week's guesses use the statements about it, about all earlier time, and about this many weeks
# after it. That bounds the cost of an edit, and keeps older days as the user last saw them.
_HINDSIGHT_WEEKS = 2
_MAX_STATED_SPANS = 1000
_MIN_STORED_LOG_ODDS = -6
_BATCH_SPANS = 256


class _CachedPlace(NamedTuple):
    horizon: float
    exemplars: list[tuple[int, int, float]]
    model: StatedPlace | None


def get_earliest_reach(stated_time: float) -> float:
    """Return the earliest start of a span whose odds use a statement about `stated_time`."""
    if stated_time == -inf:
        return -inf
    return (stated_time // _WEEK_SECONDS - _HINDSIGHT_WEEKS) * _WEEK_SECONDS


def decode_log_odds(row: SpanRow) -> dict[int, float]:
    return dict(json.loads(row.log_odds or "[]"))


class OddsCalculator:
    """Caches a model of each stated place."""

    def __init__(self, db: sqlite3.Connection, parameters: PlaceParameters) -> None:
        self._db, self._parameters = db, parameters
        self._places: dict[int, _CachedPlace] = {}
        self._place_ids: list[int] | None = None

    def invalidate_places(self, place_ids: Collection[int]) -> None:
        for place_id in place_ids:
            self._places.pop(place_id, None)
            self._place_ids = None

    def update_odds(
        self, rows: Iterable[SpanRow], place_ids: Collection[int] | None = None
    ) -> Iterator[SpanRow]:
        """Store the odds of `place_ids`, or of all, for `rows`. Yield the rows that changed."""
        if place_ids is None:
            if self._place_ids is None:
                self._place_ids = stated_spans.list_stated_place_ids(self._db)
            place_ids = self._place_ids
        for horizon, week in groupby(sorted(rows, key=_get_horizon), _get_horizon):
            models = {id: model for id in place_ids if (model := self._get_model(id, horizon))}
            for batch in batched(week, _BATCH_SPANS, strict=False):
                observations = self._load_observations(batch) if models else []
                odds = {id: m.compute_log_odds(observations).tolist() for id, m in models.items()}
                for index, row in enumerate(batch):
                    values = {
                        id: x for id, x in decode_log_odds(row).items() if id not in place_ids
                    }
                    values |= {
                        id: round(column[index], 2)
                        for id, column in odds.items()
                        if column[index] > _MIN_STORED_LOG_ODDS
                    }
                    text = json.dumps(sorted(values.items()), separators=(",", ":"))
                    if text != row.log_odds:
                        yield sound_spans.update_span(self._db, row, log_odds=text)

    def _get_model(self, place_id: int, horizon: float) -> StatedPlace | None:
        cached = self._places.get(place_id)
        if cached and cached.horizon == horizon:
            return cached.model
        db = self._db
        stated = stated_spans.list_latest_stated_spans(db, place_id, horizon, _MAX_STATED_SPANS)
        exemplars = [stated[i] for i in select_exemplars(sound_id for _, sound_id, _ in stated)]
        model = cached.model if cached and cached.exemplars == exemplars else None
        if exemplars and not model:
            rows = {r.id: r for r in sound_spans.list_spans_by_id(db, (id for id, *_ in exemplars))}
            observations = self._load_observations([rows[id] for id, *_ in exemplars])
            model = StatedPlace(observations, [m for *_, m in exemplars], self._parameters)
        self._places[place_id] = _CachedPlace(horizon, exemplars, model)
        return model

    def _load_observations(self, rows: Collection[SpanRow]) -> list[Observation]:
        blobs = [sound_spans.get_samples_and_profile(self._db, row.id) for row in rows]
        profiles = decode_profiles(profile for _, profile in blobs)
        return [
            Observation(
                row.id,
                row.sound_id or 0,
                SpanSamples.decode(samples),
                profile,
                (row.start, row.sampled_end) if row.is_dated else None,
            )
            for row, (samples, _), profile in zip(rows, blobs, profiles, strict=True)
        ]


def _get_horizon(row: SpanRow) -> float:
    """Return the time before which the statements lie that the odds of `row` use."""
    if not row.is_dated:
        return inf
    return (row.start // _WEEK_SECONDS + 1 + _HINDSIGHT_WEEKS) * _WEEK_SECONDS
