"""The detector's evidence from fingerprints, for places whose band levels are alike."""

import math
from collections import deque

import numpy as np

from roomtone.detection.beam_search import MIN_EPISODE_ROWS
from roomtone.detection.fine_structure import STRUCTURE_LENGTH, compute_interior_structure

_NATS_PER_CONTRAST = 140
_ACROSS_WEIGHT = 2  # Above 1, so that a source added to the same background gives no evidence.
_MAX_EVIDENCE_NATS = 70  # Enough for a boundary at the default penalty, with equal band levels.
_MIN_REPLACEMENT_NATS = 20


class FingerprintHistory:
    """Compares the latest frames' fine structure. Where a frame has none, there is no evidence."""

    def __init__(self, length: int) -> None:
        self._structures = np.zeros((2 * MIN_EPISODE_ROWS, STRUCTURE_LENGTH), np.float32)
        self._lengths: deque[float] = deque(maxlen=2 * MIN_EPISODE_ROWS)
        # For each of the latest frames, its cosines with itself and those before it, latest first.
        self._cosines: deque[list[float]] = deque(maxlen=2 * MIN_EPISODE_ROWS)
        self._evidence: deque[float] = deque(maxlen=length)

    @property
    def boundary_evidence(self) -> float:
        """In nats, for a boundary before the last `MIN_EPISODE_ROWS` frames."""
        return self._evidence[-1] if self._evidence else 0

    def append(self, fingerprint: bytes | None) -> None:
        structures, lengths = self._structures, self._lengths
        if fingerprint is None:
            lengths.clear()
            self._cosines.clear()
        else:  # This runs for each frame, so it uses few numpy calls.
            structures[1:] = structures[:-1]
            structures[0] = compute_interior_structure(fingerprint)
            products = structures.dot(structures[0]).tolist()
            lengths.appendleft(length := math.sqrt(products[0]) or 1)
            self._cosines.appendleft(
                [x / (length * other) for x, other in zip(products, lengths, strict=False)]
            )
        self._evidence.append(self._compute_evidence())

    def is_background_replaced(self, during_count: int, after_count: int) -> bool:
        """Return whether the fine structure changed at both ends of `during_count` frames.

        The latest `after_count` frames follow those.
        """
        latest_first = list(reversed(self._evidence))
        ages = (count - MIN_EPISODE_ROWS for count in (after_count, after_count + during_count))
        return all(
            max(latest_first[max(age - 1, 0) : age + 2], default=0) > _MIN_REPLACEMENT_NATS
            for age in ages
        )

    def _compute_evidence(self) -> float:
        """Return a large value if the frames on each side resemble only each other."""
        n = MIN_EPISODE_ROWS
        if len(cosines := self._cosines) < 2 * n:
            return 0
        after = before = across = 0.0
        for index in range(n):
            after += sum(cosines[index][1 : n - index])
            before += sum(cosines[n + index][1 : n - index])
            across += sum(cosines[index][n - index : 2 * n - index])
        within = math.sqrt(max(before, 0) * max(after, 0)) / math.comb(n, 2)
        contrast = within - _ACROSS_WEIGHT * across / n**2
        return min(max(_NATS_PER_CONTRAST * contrast, 0), _MAX_EVIDENCE_NATS)
