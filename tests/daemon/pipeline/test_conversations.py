import random
from copy import replace

import pytest

from roomtone.common.data_directory import DataDirectory
from roomtone.pipeline.reader import open_reader
from roomtone.storage.salvage import list_primary_tables
from tests.support.diaries import (
    MONDAY,
    make_features,
    make_frame_messages,
    make_upload_messages,
    query_rows,
    store_messages,
)
from tests.support.edits import assign_minutes
from tests.support.in_process import invoke_json, invoke_roomtone
from tests.support.speech import add_speech_masks

# A conversation with a pause, a remark too short to count, and one across three frames.
SPEECH_SPANS = (100, 130), (140, 160), (400, 403), (1490, 1610)
EXPECTED = [(100, 60, 50), (1490, 120, 120)]


@pytest.fixture
def frames():
    features = make_features(("Home", 20), ("Street", 20))
    return add_speech_masks(make_frame_messages(features), *SPEECH_SPANS)


def list_conversations(*options):
    rows = invoke_json("conversations", *options)
    return [(row["offset"], row["seconds"], row["speech_seconds"]) for row in rows]


def get_place_speech(*options):
    return {row["place"]: row["speech_seconds"] for row in invoke_json("places", *options)}


@pytest.mark.parametrize("order", ["batch", "live", "shuffled"])
def test_conversations_and_totals_are_independent_of_arrival_order(data, frames, order):
    if order == "shuffled":
        random.Random(0).shuffle(frames)
    store_messages(data, *([frames] if order == "batch" else [[frame] for frame in frames]))
    assert list_conversations() == EXPECTED
    assert [row["speech_seconds"] for row in invoke_json("episodes")] == [50, 120]
    assert sorted(get_place_speech().values()) == [50, 120]


def test_growing_conversation_keeps_its_id(data, frames):
    store_messages(data, frames[:25])
    ids = [row["id"] for row in invoke_json("conversations")]
    store_messages(data, frames[25:])
    assert [row["id"] for row in invoke_json("conversations")] == ids == [1, 2]


def test_edits_and_undo_move_speech_between_places(data, frames):
    store_messages(data, frames)
    before = get_place_speech()
    assign_minutes(data, 25, 35, "Café")
    assert get_place_speech()["Café"] == 110
    assert sum(get_place_speech().values()) == 170
    assert get_place_speech("--since", "2026-03-02T09:26:00")["Café"] == 50
    assert list_conversations("--place", "Café") == EXPECTED[1:]
    invoke_roomtone("undo")
    assert get_place_speech() == before


def test_filters_select_overlapping_conversations(data, frames):
    store_messages(data, frames)
    assert list_conversations("--since", "2026-03-02T09:26") == EXPECTED[1:]
    assert list_conversations("--until", "2026-03-02T09:02") == EXPECTED[:1]
    assert list_conversations("-n", 1) == EXPECTED[1:]
    message = invoke_roomtone("conversations", "--day", "2026-03-03 afternoon")
    assert "nothing was recorded from Tue 2026-03-03 12:00:00 to Tue 2026-03-03 18:00:00" in message


@pytest.mark.parametrize("max_few_visits", [0, 1000])
def test_place_filter_uses_the_midpoint_for_rare_and_common_places(
    data, frames, max_few_visits, monkeypatch
):
    monkeypatch.setattr("roomtone.storage.queries._MAX_FEW_VISITS", max_few_visits)
    store_messages(data, frames)
    assign_minutes(data, 25.5, 40, "Shop")
    assert list_conversations("--place", "Shop") == EXPECTED[1:]
    assert list_conversations("--place", "2") == []


def test_frames_without_a_mask_are_not_measured_until_one_arrives(data, frames):
    store_messages(data, [replace(frame, speech_mask=None) for frame in frames[:5]], frames[5:])
    assert [row["speech_seconds"] for row in invoke_json("episodes")] == [None, 120]
    assert set(get_place_speech().values()) == {None, 120}
    assert "not measured" in invoke_roomtone("episodes")
    assert "measure-speech" in invoke_roomtone("conversations")
    store_messages(data, frames)
    assert list_conversations() == EXPECTED
    assert sorted(get_place_speech().values()) == [50, 120]


def test_forget_erases_masks_and_resent_frames_do_not_restore_them(data, frames):
    store_messages(data, frames)
    invoke_roomtone("forget", "2026-03-02T09:00", "2026-03-02T09:26", "--yes")
    store_messages(data, frames)
    assert list_conversations() == [(1560, 50, 50)]
    assert query_rows(data, "SELECT min(offset) FROM speech") == [(1560,)]
    assert list(get_place_speech().values()) == [50]


def test_redate_moves_conversations(data):
    first, *frames, last = make_upload_messages(make_features(("Home", 5)), "file", start=None)
    store_messages(data, [first, *add_speech_masks(frames, (70, 100)), last])
    assert [row["start"] for row in invoke_json("conversations")] == [None]
    invoke_roomtone("redate", "file.wav", "2026-03-02T09:00")
    assert query_rows(data, "SELECT start, end FROM conversations") == [(MONDAY + 70, MONDAY + 100)]
    assert [row["speech_seconds"] for row in invoke_json("episodes")] == [30]


def test_masks_are_salvaged_and_conversations_are_derived(data, frames):
    store_messages(data, frames)
    with open_reader(DataDirectory(data)) as db:
        assert {"speech", "conversations"} & set(list_primary_tables(db)) == {"speech"}


def test_export_writes_conversations(data, frames):
    store_messages(data, frames)
    assign_minutes(data, 0, 20, "Home")
    labels = invoke_roomtone("export", "--conversations", "-f", "audacity")
    assert labels.startswith("100.000000\t160.000000\tConversation at Home\n")
    assert invoke_json("export", "--conversations") == invoke_json("conversations")
    calendars = [
        invoke_roomtone("export", "-f", "ical", *flag) for flag in ([], ["--conversations"])
    ]
    uids = [line for line in "".join(calendars).splitlines() if line.startswith("UID")]
    assert len(set(uids)) == len(uids) >= 4
