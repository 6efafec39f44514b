"""Recipes: feature selections such as `bark21.mean_db:3+bark21.mean_entropy:4`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Self

import numpy as np

from roomtone.analysis.band_tables import DETECTOR_FEATURES
from roomtone.analysis.tables import FeatureTable
from roomtone.papers.auditory import FEATURE_COUNT, FEATURE_SETS
from roomtone.papers.minute_features import (
    MODULATION_EDGES_HZ,
    REPRESENTATIONS,
)

PUBLISHED_PCA_RECIPE = "bark21.mean_db:3+bark21.mean_entropy:4"


@dataclass(frozen=True)
class Recipe:
    parts: tuple[tuple[str, int | None], ...]
    """(name, count) pairs. A count keeps that many principal components or leading columns."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse `text`. Raise ValueError, with a message for the user, if it is invalid."""
        parts = dict(map(_parse_part, text.lower().split("+")))
        if len(parts) <= text.count("+"):
            raise ValueError(f"{text[:80]!r} repeats a name. Give each name once.")
        if len({name in FEATURE_SETS for name in parts}) > 1:
            raise ValueError("one-minute and 30 ms features cannot be joined. Choose one kind.")
        return cls(tuple(parts.items()))

    def __str__(self) -> str:
        return "+".join(f"{name}:{count}" if count else name for name, count in self.parts)

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.parts]

    @property
    def is_auditory(self) -> bool:
        return self.names[0] in FEATURE_SETS

    @property
    def column_count(self) -> int:
        return sum(count or _get_column_count(name) for name, count in self.parts)

    def build_tables(self, recordings: Sequence[Mapping[str, FeatureTable]]) -> list[FeatureTable]:
        """Return one table per recording. PCA is fitted to all `recordings` together."""
        parts = []
        for name, count in self.parts:
            tables = [recording[name] for recording in recordings]
            if count and self.is_auditory:
                tables = [
                    FeatureTable(table.times, table.names[:count], table.values[:, :count])
                    for table in tables
                ]
            elif count:
                tables = _project_principal_components(tables, name, count)
            parts.append(tables)
        return [
            FeatureTable(
                tables[0].times,
                [name for table in tables for name in table.names],
                np.hstack([table.values for table in tables]),
            )
            for tables in zip(*parts, strict=True)
        ]


def _parse_part(text: str) -> tuple[str, int | None]:
    name, colon, count = (word.strip() for word in text.partition(":"))
    valid_names = (*REPRESENTATIONS, DETECTOR_FEATURES, *FEATURE_SETS)
    if name not in valid_names:
        suggestions = get_close_matches(name, valid_names, n=1)
        hint = f"Did you mean {suggestions[0]}? " if suggestions else ""
        raise ValueError(
            f"unknown feature name {name[:40]!r}. {hint}See `roomtone features --help`."
        )
    if colon and not (
        re.fullmatch("[0-9]{1,3}", count) and 0 < int(count) <= _get_column_count(name)
    ):
        raise ValueError(f"the count after {name}: must be from 1 to {_get_column_count(name)}.")
    return name, int(count) if colon else None


def _get_column_count(name: str) -> int:
    if name in FEATURE_SETS:
        return FEATURE_COUNT
    base, _, statistic = name.partition(".")
    return int(base[-2:]) * (len(MODULATION_EDGES_HZ) - 1 if statistic == "modulation" else 1)


def _project_principal_components(
    tables: list[FeatureTable], name: str, count: int
) -> list[FeatureTable]:
    pooled = np.concatenate([table.values for table in tables])
    mean = pooled.mean(0)
    axes = np.linalg.eigh((pooled - mean).T @ (pooled - mean)).eigenvectors[:, ::-1][:, :count]
    # An eigenvector's sign is arbitrary. Fixing it makes exports reproducible.
    axes = axes * np.sign(axes[np.abs(axes).argmax(0), np.arange(count)])
    names = [f"{name}.pc{number}" for number in range(1, count + 1)]
    return [FeatureTable(table.times, names, (table.values - mean) @ axes) for table in tables]
