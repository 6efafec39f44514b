"""The detector's evidence from fingerprints, for places whose band levels are alike."""

import math
from collections import deque
from functools import reduce

import numpy as np

from roomtone.detection.beam_search import MIN_EPISODE_ROWS
from roomtone.detection.fine_structure import compute_fine_structure, normalize_vector
from roomtone_device.features.fingerprint import decode_fingerprints
from roomtone_device.features.spectrum import Float32Array

_NATS_PER_CONTRAST = 140
_ACROSS_WEIGHT = 2  # Above 1, so that a source added to the same background gives no evidence.
_MAX_EVIDENCE_NATS = 70  # Enough for a boundary at the default penalty, with equal band levels.
_MIN_REPLACEMENT_NATS = 20


class FingerprintHistory:
    """Compares the latest frames' fine structure. Where a frame has none, there is no evidence."""

    def __init__(self, length: int) -> None:
        self._vectors: deque[Float32Array] = deque(maxlen=MIN_EPISODE_ROWS)
        # For each of the latest frames, the sum of `_vectors` and its squared length.
        self._sums: deque[tuple[Float32Array, float]] = deque(maxlen=MIN_EPISODE_ROWS + 1)
        self._evidence: deque[float] = deque(maxlen=length)

    @property
    def boundary_evidence(self) -> float:
        """In nats, for a boundary before the last `MIN_EPISODE_ROWS` frames."""
        return self._evidence[-1]

    def append(self, fingerprint: bytes | None) -> None:
        vectors = self._vectors
        if fingerprint is None:
            vectors.clear()
            self._sums.clear()
        else:
            [levels] = decode_fingerprints(fingerprint)
            vectors.append(normalize_vector(compute_fine_structure(levels)))
        if len(vectors) == MIN_EPISODE_ROWS:
            total = reduce(np.add, vectors)
            self._sums.append((total, float(total @ total)))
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
        if len(self._sums) <= n:
            return 0
        (before, before_square), (after, after_square) = self._sums[0], self._sums[-1]
        # Mean cosines: the squared length of a sum of n unit vectors is n plus all their products.
        within = math.sqrt(max(before_square - n, 0) * max(after_square - n, 0)) / (n * (n - 1))
        contrast = within - _ACROSS_WEIGHT * float(before @ after) / n**2
        return min(max(_NATS_PER_CONTRAST * contrast, 0), _MAX_EVIDENCE_NATS)
