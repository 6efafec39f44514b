"""The text of the commands that describe the recorder's current state."""

from tests.support.diaries import MONDAY, make_features, make_frame_messages, store_messages
from tests.support.in_process import invoke_roomtone


def test_status_without_frames_gives_no_time():
    assert "frames        0\n" in invoke_roomtone("status", exit_code=1)


def test_clock_list_formats_times_as_other_tables_do(data):
    assert invoke_roomtone("clock", "list") == "The microphone has not recorded.\n"
    features = make_features(("Home", 5))
    store_messages(data, make_frame_messages(features, boot_id="aaaa", boot_time=MONDAY))
    assert "Mon 2026-03-02 09:00:00" in invoke_roomtone("clock", "list")


def test_naming_here_without_a_current_episode_gives_the_alternative(data):
    store_messages(data, make_frame_messages(make_features(("Home", 5))))
    assert "No episode is in progress" in invoke_roomtone("name", "here", "Café", exit_code=1)
