"""The feature frame: one minute of audio in about 2 kB, too coarse to reconstruct speech."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE = 16_000
FRAME_SECONDS = 60
FRAME_SAMPLES = FRAME_SECONDS * SAMPLE_RATE
BAND_COUNT = 21

# The seven statistics of Ellis & Lee (2004), section 3.2, in the order of their Table 2.
PAPER_STATISTICS = (
    "mean_linear",
    "deviation_linear",
    "relative_deviation_linear",
    "mean_db",
    "deviation_db",
    "mean_entropy",
    "relative_deviation_entropy",
)
# The quietest blocks of a minute are the least affected by foreground events.
STATISTICS = (*PAPER_STATISTICS, "quiet_db", "quiet_entropy")

# `Frame.track` has one byte per value, in 0.5 dB steps above this level.
TRACK_FLOOR_DB = -127.5
_STATISTICS_DTYPE = np.dtype("<f4")
_STATISTICS_BYTES = len(STATISTICS) * BAND_COUNT * 4


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    start: float
    """Seconds on the stream's clock: an offset into a file, or Unix time."""
    seconds: float
    statistics: NDArray[np.float32]
    """Shape (len(STATISTICS), BAND_COUNT)."""
    track: NDArray[np.uint8]
    """Shape (whole seconds, BAND_COUNT): band levels, used to locate a boundary to the second."""
    speech_mask: int | None = None
    """Bit i is set if second i has speech; None if not measured. `pack` does not include it."""
    fingerprint: bytes | None = None
    """See `fingerprint.py`; None if not measured. `pack` does not include it."""

    def __getitem__(self, statistic: str) -> NDArray[np.float32]:
        row: NDArray[np.float32] = self.statistics[STATISTICS.index(statistic)]
        return row

    def pack(self) -> bytes:
        """Serialise the features: little-endian float32 `statistics`, then `track`."""
        return self.statistics.astype(_STATISTICS_DTYPE).tobytes() + self.track.tobytes()

    @classmethod
    def unpack(
        cls, start: float, seconds: float, data: bytes, fingerprint: bytes | None = None
    ) -> Self:
        statistics = np.ndarray((len(STATISTICS), BAND_COUNT), _STATISTICS_DTYPE, data)
        track = np.frombuffer(data, np.uint8, -1, _STATISTICS_BYTES).reshape(-1, BAND_COUNT)
        return cls(start, seconds, statistics, track, None, fingerprint)


def validate_features(seconds: float, data: bytes) -> None:
    """Raise ValueError unless `data` is valid `Frame.pack` output for a duration of `seconds`."""
    expected_bytes = _STATISTICS_BYTES + int(seconds) * BAND_COUNT
    if len(data) != expected_bytes:
        raise ValueError(
            f"features have {len(data)} bytes; expected {expected_bytes} for {seconds:g} s"
        )
    # Valid statistics are far below this limit. NaN also fails the comparison.
    if not np.all(np.abs(Frame.unpack(0, seconds, data).statistics) < 1e4):
        raise ValueError("a statistic is NaN or has a magnitude of 1e4 or more")
