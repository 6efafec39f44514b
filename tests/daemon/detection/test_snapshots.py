import json
import sqlite3
import zlib
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roomtone.detection.detector import Detector
from tests.support.streams import SCENARIOS, detect_events, make_frames, make_vectors


def parse_snapshot(snapshot):
    header, _, payload = snapshot.partition(b"\n")
    return header, json.loads(zlib.decompress(payload))


@settings(max_examples=40)
@given(SCENARIOS, st.booleans(), st.data())
def test_restored_detector_gives_identical_events(letters, as_table, data):
    frames = make_frames(letters)
    frames = make_vectors(frame["mean_db"] for frame in frames) if as_table else frames
    split_index, detector = data.draw(st.integers(0, len(frames))), Detector(0.7)
    events = detect_events(frames[:split_index], detector)
    events += detect_events(frames[split_index:], Detector.restore(detector.snapshot()))
    assert events == detect_events(frames, Detector(0.7))


def test_format_1_checkpoint_round_trips(format_1_data):
    with closing(sqlite3.connect(format_1_data / "diary.db")) as connection:
        [(stored,)] = connection.execute("SELECT detector FROM checkpoints")
    header, document = parse_snapshot(Detector.restore(stored).snapshot())
    assert not any(document.pop("fingerprints"))
    assert (header, document) == parse_snapshot(stored)


def test_snapshot_of_other_version_is_rejected():
    with pytest.raises(ValueError, match="another version"):
        Detector.restore(Detector().snapshot().replace(b"detector ", b"detector 9", 1))


def test_snapshot_size_is_bounded():
    detector, frames = Detector(), make_frames(("h" * 30 + "b" * 10) * 100)
    detect_events(frames[:1000], detector)
    size = len(detector.snapshot())
    detect_events(frames[1000:], detector)
    assert len(detector.snapshot()) < 1.1 * size
