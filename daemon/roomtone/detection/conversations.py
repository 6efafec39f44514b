"""Groups seconds of speech into conversations."""

from collections.abc import Iterable
from typing import NamedTuple

MAX_PAUSE_SECONDS = 15
MIN_SPEECH_SECONDS = 6
MAX_REJECTED_SECONDS = MIN_SPEECH_SECONDS * (MAX_PAUSE_SECONDS + 1)
"""Speech this far from a change, and in no conversation, is not affected by that change."""


class SpeechGroup(NamedTuple):
    start: float
    end: float
    speech_seconds: float


def group_speech(times: Iterable[float]) -> list[SpeechGroup]:
    """Return the conversations in `times`, the ascending starts of the seconds with speech."""
    groups: list[SpeechGroup] = []
    for time in times:
        if groups and time - groups[-1].end <= MAX_PAUSE_SECONDS + 0.5:
            start, end, speech_seconds = groups[-1]
            # Overlapping recordings report a second twice.
            groups[-1] = SpeechGroup(start, time + 1, speech_seconds + min(1, time + 1 - end))
        else:
            groups.append(SpeechGroup(time, time + 1, 1))
    return [group for group in groups if round(group.speech_seconds) >= MIN_SPEECH_SECONDS]
