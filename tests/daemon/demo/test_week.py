"""A floor for the whole pipeline, on short days with a television and a second recorder."""

from collections import Counter, defaultdict

import pytest

from roomtone.analysis.matching import count_matches
from roomtone.demo.week import DemoDay
from roomtone_device.features.framer import compute_frame
from roomtone_device.protocol.messages import FrameMessage
from tests.support.diaries import MONDAY, store_messages
from tests.support.edits import get_boundaries, get_episodes


def test_television_and_second_recorder_are_not_new_places(data):
    days = [DemoDay(index, hours=3) for index in range(4)]
    assert days[1].television_span and days[3].source != days[0].source
    visits, true_times = [], []
    for day in days:
        origin = MONDAY + 86_400 * day.index
        messages = [
            FrameMessage(
                *(day.source, f"d{day.index}", origin, 60 * index, 60, frame.pack()),
                fingerprint=frame.fingerprint,
            )
            for index, frame in enumerate(map(compute_frame, day.synthesize_minutes()))
        ]
        store_messages(data, messages)
        visits += [(origin + (v.start + v.end) / 2, v.place) for v in day.visits]
        true_times += [origin + visit.start for visit in day.visits[1:]]

    times = [boundary.start for boundary in get_boundaries(data)]
    assert count_matches(true_times, times, 30) == len(true_times) == len(times)
    withdrawn_times = {b.start for b in get_boundaries(data, include_withdrawn=True)} - {*times}
    television = [MONDAY + 86_400 + time for time in days[1].television_span]
    assert sorted(withdrawn_times) == pytest.approx(television, abs=120)
    episodes, place_ids = get_episodes(data), defaultdict(Counter)
    for time, place in visits:
        place_ids[place].update(e.place_id for e in episodes if e.start <= time < e.end)
    assert all(len(counts) == 1 for counts in place_ids.values()), place_ids
    assert len({episode.place_id for episode in episodes}) == len(place_ids)
