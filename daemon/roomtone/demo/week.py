"""The demo's days. After the first, some have a television, and some come from a second source."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from roomtone.demo.synthetic import Visit, generate_itinerary, synthesize_audio
from roomtone_device.features.spectrum import Float32Array

HOURS_PER_DAY = 8
_TELEVISION_DAYS = 1, 4
_POCKET_RECORDER_DAYS = 3, 5
_TELEVISION_MARGIN_SECONDS = 480


@dataclass(frozen=True)
class DemoDay:
    index: int
    hours: float = HOURS_PER_DAY

    @property
    def source(self) -> str:
        return "pocket" if self.index in _POCKET_RECORDER_DAYS else "demo"

    @property
    def visits(self) -> list[Visit]:
        """In seconds from the start of the day's recording."""
        return generate_itinerary(self.index, self.hours)

    @property
    def television_span(self) -> tuple[float, float] | None:
        """The middle of the longest stay at home."""
        if self.index not in _TELEVISION_DAYS:
            return None
        stay = max((v for v in self.visits if v.place == "Home"), key=lambda v: v.end - v.start)
        return stay.start + _TELEVISION_MARGIN_SECONDS, stay.end - _TELEVISION_MARGIN_SECONDS

    def synthesize_minutes(self) -> Iterator[Float32Array]:
        minutes = synthesize_audio(self.visits, self.index, self.television_span)
        return map(_apply_pocket_response, minutes) if self.source == "pocket" else minutes


def _apply_pocket_response(samples: Float32Array) -> Float32Array:
    """Imitate another microphone: more gain, and 15 dB more treble than bass."""
    filtered = samples.copy()
    filtered[1:] -= np.float32(0.7) * samples[:-1]
    filtered *= 3
    return filtered
