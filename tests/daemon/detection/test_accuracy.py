"""Minimum accuracy on a synthetic day, and on real recordings if they are available."""

from copy import replace

import numpy as np
import pytest

from roomtone.analysis.matching import count_matches
from roomtone.detection.events import get_active_boundaries
from roomtone_device.audio.reader import read_samples
from roomtone_device.features.frame import FRAME_SAMPLES
from roomtone_device.features.framer import compute_frame
from tests.support.streams import detect_events


@pytest.mark.parametrize("response_db", [0, -20, 20, 12 * np.sin(np.arange(21) / 3)])
def test_boundaries_are_accurate_and_prompt_for_any_frequency_response(synthetic_day, response_db):
    visits, frames = synthetic_day
    events = detect_events(
        replace(frame, statistics=frame.statistics + response_db) for frame in frames
    )
    detected, true_times = get_active_boundaries(events), [visit.start for visit in visits[1:]]
    assert len(true_times) >= 15
    assert (
        len(detected)
        == count_matches(true_times, [event.time for event in detected], 30)
        == len(true_times)
    )
    assert (
        np.median(
            [abs(event.time - time) for event, time in zip(detected, true_times, strict=True)]
        )
        <= 5
    )
    assert (
        np.median(
            [event.announced - time for event, time in zip(detected, true_times, strict=True)]
        )
        <= 240
    )
    assert sum(event.state == "withdrawn" for event in events) <= len(detected) / 4


def test_three_looped_recordings_at_equal_level_give_two_boundaries(shared):
    minutes = []
    for name in ("bus-01", "cafe-01", "park-13"):
        clip = np.concatenate(list(read_samples(shared / "data" / "clips" / f"{name}.opus")))
        minutes += np.split(np.resize(0.03 * clip / clip.std(), 15 * FRAME_SAMPLES), 15)
    detected = get_active_boundaries(
        detect_events(compute_frame(minute, 60.0 * i) for i, minute in enumerate(minutes))
    )
    assert [event.time for event in detected] == pytest.approx([900, 1800], abs=5)
