"""A recorder's own hum is in all of its fingerprints, and must not join its places."""

from copy import replace
from functools import cache

import numpy as np
import pytest

from roomtone.demo.synthetic import Visit, synthesize_audio
from roomtone.detection.fine_structure import compute_fine_structure
from roomtone.detection.places import clustering
from roomtone_device.features.frame import FRAME_SAMPLES, SAMPLE_RATE
from roomtone_device.features.framer import compute_frame
from roomtone_device.protocol.messages import FrameMessage
from tests.support.diaries import MONDAY, store_messages
from tests.support.edits import get_episodes

SOUNDS = "Home", "Library", "Office", "Park", "Home", "Shop", "Office", "Library"
HUMS = {"mains": [60 * k for k in range(1, 25)], "USB": [1000 * k for k in range(1, 8)]}


@cache
def make_visits(hum):
    """Return a recording for each of `SOUNDS`, with a hum about as loud as the quietest."""
    phases = 2 * np.pi * np.arange(FRAME_SAMPLES) / SAMPLE_RATE
    tones = sum(np.sin(hertz * phases + hertz) for hertz in HUMS[hum])
    tones = np.float32(tones / tones.std() * 10 ** (-52 / 20))
    return [
        [
            FrameMessage(
                *("belt", f"v{index}", MONDAY + 3600 * index, 60 * minute, 60, frame.pack()),
                fingerprint=frame.fingerprint,
            )
            for minute, samples in enumerate(synthesize_audio([Visit(sound, 0, 240)], index))
            if (frame := compute_frame(samples + tones))
        ]
        for index, sound in enumerate(SOUNDS)
    ]


def get_place_ids(data):
    return [episode.place_id for episode in get_episodes(data)]


@pytest.mark.parametrize("hum", HUMS)
def test_hum_does_not_join_places(hum, data):
    store_messages(data, *make_visits(hum))
    place_ids = get_place_ids(data)
    assert list(map(place_ids.index, place_ids)) == list(map(SOUNDS.index, SOUNDS))


@pytest.mark.parametrize("hum", HUMS)
def test_hum_would_join_places_if_it_were_kept(hum, data, monkeypatch):
    monkeypatch.setattr(
        clustering, "remove_recorder_signature", lambda rows, _: compute_fine_structure(rows[0])
    )
    store_messages(data, *make_visits(hum))
    assert len(set(get_place_ids(data))) < len(set(SOUNDS))


def test_hum_does_not_join_undated_files_of_one_place_each(data):
    visits = make_visits("mains")
    store_messages(data, *([replace(m, origin=None) for m in visit] for visit in visits))
    assert len(set(get_place_ids(data))) == len(set(SOUNDS))
