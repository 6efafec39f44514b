import pytest

from tests.support.archives import list_audio_minutes, write_audio_markers
from tests.support.diaries import count_frames, make_features, make_frame_messages, store_messages
from tests.support.edits import assign_minutes
from tests.support.in_process import invoke_json, invoke_roomtone


@pytest.fixture
def later_frames(data):
    """Store a visit to Clinic and one to Street. Return the frames of a second visit to Clinic."""
    frames = make_frame_messages(make_features(("Home", 20), ("Street", 20), ("Home", 20)))
    write_audio_markers(data, frames[:40])
    store_messages(data, frames[:40])
    assign_minutes(data, 0, 20, "Clinic")
    assign_minutes(data, 20, 40, "Street")
    return frames[40:]


def record_frames(data, frames):
    for frame in frames:
        write_audio_markers(data, [frame])
        store_messages(data, [frame])


def test_audio_of_past_and_recognised_visits_is_deleted(data, later_frames):
    assert "No audio is kept at: Clinic." in invoke_roomtone(
        "place-audio", "clinic", "off", "--yes"
    )
    assert list_audio_minutes(data) == list(range(20, 40))
    record_frames(data, later_frames)
    assert list_audio_minutes(data) == list(range(20, 40))
    assert count_frames(data) == 60
    assert {row["place"] for row in invoke_json("places") if not row["keeps_audio"]} == {"Clinic"}


def test_audio_is_kept_without_a_confirmation(data, later_frames):
    invoke_roomtone("place-audio", "Clinic", "off", exit_code=1)
    assert list_audio_minutes(data) == list(range(40))


@pytest.mark.parametrize("command", [["undo"], ["place-audio", "Clinic", "on"]])
def test_audio_is_kept_again_after_the_setting_is_reverted(data, later_frames, command):
    invoke_roomtone("place-audio", "Clinic", "off", "--yes")
    invoke_roomtone(*command)
    record_frames(data, later_frames)
    assert list_audio_minutes(data) == list(range(20, 60))


def test_assigned_span_loses_its_audio(data, later_frames):
    invoke_roomtone("place-audio", "Clinic", "off", "--yes")
    assign_minutes(data, 25, 30, "Clinic")
    assert list_audio_minutes(data) == [*range(20, 25), *range(30, 40)]


@pytest.mark.parametrize("places", [("Clinic", "Street"), ("Street", "Clinic")])
def test_merge_of_places_with_different_settings_is_refused(data, later_frames, places):
    invoke_roomtone("place-audio", "Clinic", "off", "--yes")
    assert "same setting" in invoke_roomtone("merge", *places, exit_code=1)
    assert list_audio_minutes(data) == list(range(20, 40))
