"""Doubtful dates of a boot that is not synchronised, and their correction."""

import math
import time
from copy import replace

import pytest

from roomtone.common.recorder_time import get_current_time
from roomtone.operations.backup import create_backup
from roomtone.operations.clock import redate_boot, resolve_boot, set_true_time
from roomtone.operations.edits.apply import redo_edit, undo_edit
from roomtone.operations.restore import restore_backup
from roomtone.operations.status import get_status
from roomtone_device.capture import muting
from roomtone_device.errors import RoomtoneError
from roomtone_device.protocol.messages import ClockStepMessage, encode_message
from roomtone_device.settings import MicrophoneSettings
from roomtone_device.system import clock
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY
from tests.support.audio_files import make_stepped_tone
from tests.support.commands import run_json, run_roomtone, run_service_process, wait_until
from tests.support.diaries import (
    MONDAY,
    count_frames,
    make_context,
    make_features,
    make_frame_messages,
    query_rows,
    store_messages,
)
from tests.support.recorders import (
    feed_samples,
    list_audio_starts,
    make_recorder,
    query_frame_starts,
)

TUESDAY = MONDAY + SECONDS_PER_DAY


def list_doubts(data):
    return [bool(doubt) for (doubt,) in query_rows(data, "SELECT date_doubt FROM recordings")]


def record_boot(data, fake_clock, boot_id, boot_time):
    fake_clock.boot_id, fake_clock.boot_time, fake_clock.uptime = boot_id, boot_time, 0
    recorder = make_recorder(data)
    feed_samples(recorder, fake_clock, 70)
    recorder.end_recording("stopped")
    return recorder


def test_synchronisation_without_a_step_clears_the_doubt_for_the_whole_boot(fake_clock, data):
    recorder = record_boot(data, fake_clock, "aaaa", MONDAY)
    assert list_doubts(data) == [True] and get_status(make_context(data))["clock"]["doubted"]
    fake_clock.is_synchronised = True
    recorder.check_clock()
    fake_clock.is_synchronised = False  # The kernel's state some hours after losing the network.
    feed_samples(recorder, fake_clock, 60)
    assert list_doubts(data) == [False, False]
    assert not get_status(make_context(data))["clock"]["doubted"]


def test_hardware_clock_is_trusted_unless_it_precedes_the_previous_boot(fake_clock, data):
    fake_clock.has_hardware_clock = True
    record_boot(data, fake_clock, "aaaa", TUESDAY)
    record_boot(data, fake_clock, "bbbb", MONDAY)
    assert list_doubts(data) == [False, True]


@pytest.mark.parametrize(("error_seconds", "expected"), [(1, True), (-86_400, False)])
def test_hardware_clock_must_match_the_system_clock(error_seconds, expected, tmp_path, monkeypatch):
    (tmp_path / "rtc0").mkdir()
    (tmp_path / "rtc0/since_epoch").write_text(f"{round(time.time()) + error_seconds}\n")
    monkeypatch.setattr(clock, "_HARDWARE_CLOCK_DIRECTORY", tmp_path)
    assert clock.matches_hardware_clock.__wrapped__() == expected


def test_true_time_shifts_past_and_future_frames_until_a_synchronisation(fake_clock, data):
    record_boot(data, fake_clock, "aaaa", MONDAY - 3 * SECONDS_PER_DAY)
    context = make_context(data)
    assert set_true_time(context, MONDAY + 70) == 3 * SECONDS_PER_DAY
    assert get_current_time(context) == MONDAY + 70 and list_doubts(data) == [False]
    feed_samples(recorder := make_recorder(data), fake_clock, 60)
    assert query_frame_starts(data) == list_audio_starts(data) == [0, 60, 70]
    fake_clock.boot_time, fake_clock.is_synchronised = MONDAY + 30, True
    recorder.check_clock()
    fake_clock.is_synchronised = False
    recorder.check_clock()
    assert query_frame_starts(data) == list_audio_starts(data) == [30, 90, 100]


@pytest.mark.parametrize("timestamp", [math.nan, math.inf, 0, 9e10, TUESDAY])
def test_impossible_true_time_changes_nothing(timestamp, fake_clock, data):
    fake_clock.is_synchronised = timestamp == TUESDAY
    with pytest.raises(RoomtoneError, match="Check"):
        set_true_time(make_context(data), timestamp)
    assert not data.exists()


def test_earlier_boot_is_redated_unless_it_would_overlap_or_end_in_the_future(fake_clock, data):
    record_boot(data, fake_clock, "aaaa", MONDAY - 3 * SECONDS_PER_DAY)
    fake_clock.is_synchronised = True
    record_boot(data, fake_clock, "bbbb", TUESDAY)
    context = make_context(data)
    boot = resolve_boot(context, "aaaa")
    for start, expected_text in (TUESDAY - 30, "overlap boot bbbb"), (TUESDAY + 3600, "future"):
        with pytest.raises(RoomtoneError, match=expected_text):
            redate_boot(context, boot, start)
    assert list_doubts(data) == [True, False]
    run_roomtone("clock", "redate", "aaaa", "2026-03-02T09:00")
    assert query_frame_starts(data) == list_audio_starts(data) == [0, 60, 86_400, 86_460]
    first_row = run_json("clock", "list")[0]
    assert (first_row["start"], first_row["date_doubt"]) == ("2026-03-02T09:00:00+00:00", "")


def test_audio_mtimes_follow_undo_redo_and_restore_of_a_redate(fake_clock, data, tmp_path):
    record_boot(data, fake_clock, "aaaa", MONDAY)
    fake_clock.boot_id, context = "bbbb", make_context(data)
    backup = create_backup(context, str(tmp_path / "before.db"))
    redate_boot(context, resolve_boot(context, "aaaa"), MONDAY - 600)
    undo_edit(context)
    assert query_frame_starts(data) == list_audio_starts(data) == [0, 60]
    redo_edit(context)
    assert query_frame_starts(data) == list_audio_starts(data) == [-600, -540]
    restore_backup(context, backup.database_path)
    assert query_frame_starts(data) == list_audio_starts(data) == [0, 60]


def test_late_frames_of_a_redated_remote_boot_follow_the_users_date(data):
    fields = {"source": "belt::microphone", "boot_id": "b", "boot_time": TUESDAY}
    features = make_features(("Home", 2))
    first = make_frame_messages(features, "one", TUESDAY, is_clock_doubted=True, **fields)
    second = make_frame_messages(features, "two", TUESDAY + 600, is_clock_doubted=True, **fields)
    store_messages(data, first[:1])
    redate_boot(make_context(data), resolve_boot(make_context(data), "b"), MONDAY)
    store_messages(data, first, second)
    assert query_frame_starts(data) == [0, 60, 600, 660] and list_doubts(data) == [False, False]
    store_messages(data, [ClockStepMessage("belt::microphone", "b", TUESDAY, MONDAY + 5)])
    assert query_frame_starts(data) == [5, 65, 605, 665]


def test_only_a_doubted_message_needs_wire_version_2():
    versions = [encode_message(ClockStepMessage("m", "b", 0, 1, flag))[2] for flag in (False, True)]
    assert versions == [1, 2]


def test_quiet_hours_close_the_microphone_until_the_clock_is_trusted(fake_clock, data):
    context, settings = make_context(data), MicrophoneSettings(quiet_hours=("22:00-07:00",))

    def get_mute_reason(**changes):
        paths = context.data_directory.capture_paths
        return muting.get_mute_reason(paths, replace(settings, **changes), None)

    assert get_mute_reason() == "clock not set"
    assert get_mute_reason(quiet_hours=()) is get_mute_reason(trust_clock=True) is None
    set_true_time(context, MONDAY + 14 * 3600)
    assert get_mute_reason() == "quiet hours"
    set_true_time(context, TUESDAY)
    assert get_mute_reason() is None
    fake_clock.boot_id = "bbbb"
    assert get_mute_reason() == "clock not set"


def test_clock_set_redates_the_frames_of_a_running_capture(microphone, data):
    if clock.is_synchronised():
        pytest.skip("a synchronised clock cannot be overridden")
    with run_service_process("capture"), microphone.play_in_background(make_stepped_tone(20), 30):
        wait_until(lambda: list(data.glob("spool/capture/*.batch")))
        with run_service_process("detect"):
            wait_until(lambda: count_frames(data))
        run_roomtone("clock", "set", "2026-03-02T09:00")
        assert list_doubts(data) == [False]
        assert query_frame_starts(data)[0] == pytest.approx(-60, abs=60)
