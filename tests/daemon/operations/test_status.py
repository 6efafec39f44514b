"""The health report. The test holds the service locks in place of the services."""

import os
import time
from contextlib import ExitStack, contextmanager

import pytest
from msgspec.structs import replace

from roomtone.common.service_locks import acquire_service_lock
from roomtone.operations.spools import drain_spools
from roomtone.operations.status import dismiss_stopped_services, get_status
from roomtone.pipeline.writer import open_writer
from roomtone_device.capture import state
from roomtone_device.protocol.messages import UploadStatusMessage, encode_message
from roomtone_device.transport.spool import Spool, read_batch
from tests.support.commands import run_roomtone
from tests.support.diaries import (
    make_context,
    make_features,
    make_frame_messages,
    make_upload_messages,
    store_messages,
)

FEATURES = make_features(("Home", 3))


@pytest.fixture
def context(data):
    context = make_context(data)
    context.data_directory.create()
    return context


@contextmanager
def hold_locks(context, *names):
    with ExitStack() as stack:
        for name in names:
            stack.enter_context(acquire_service_lock(context.data_directory, name))
        yield


def save_capture_state(data, condition, last_frame_age_seconds=0):
    last_frame_at = time.time() - last_frame_age_seconds
    state.save_state(data / "capture.json", state.CaptureState(condition, "", 0, last_frame_at))


def age_commits(context, seconds):
    with open_writer(context) as writer, writer.begin_transaction() as db:
        db.execute("UPDATE recordings SET updated = updated - ?", (seconds,))


@pytest.mark.parametrize(
    ("running_names", "microphone", "problem"),
    [
        (["capture"], "listening", "The detect service is not running"),
        (["detect"], "not running", "The capture service is not running"),
        ([], "not running", "No service is running"),
    ],
)
def test_stopped_service_is_reported_at_once(running_names, microphone, problem, context, data):
    store_messages(data, make_frame_messages(FEATURES, boot_id="b"))
    save_capture_state(data, state.LISTENING)
    with hold_locks(context, "capture", "detect"):
        assert get_status(context)["ok"]
    with hold_locks(context, *running_names):
        status = get_status(context)
    assert [name for name, runs in status["services"].items() if runs] == running_names
    assert status["microphone"] == microphone
    assert [text[: len(problem)] for text in status["problems"]] == [problem]


def test_stored_pause_condition_is_not_reported_after_a_resume(context, data):
    save_capture_state(data, "paused", 3600)
    with hold_locks(context, "capture", "detect"):
        status = get_status(context)
    assert (status["microphone"], status["paused"], status["ok"]) == ("starting", False, True)


@pytest.mark.parametrize(("frame_age_seconds", "name"), [(0, "detect"), (3600, "capture")])
def test_stale_frames_name_the_hung_service(frame_age_seconds, name, context, data):
    store_messages(data, make_frame_messages(FEATURES, boot_id="b"))
    save_capture_state(data, state.LISTENING, frame_age_seconds)
    age_commits(context, 3600)
    os.utime(Spool(data / "spool/capture").add_batch([b"a frame"]), (0, time.time() - 1800))
    with hold_locks(context, "capture", "detect"):
        stale_problem, backlog_problem = get_status(context)["problems"]
        assert "unhealthy" in run_roomtone("status", exit_code=1).stdout
    assert stale_problem.startswith(f"The {name} service runs") and "for 1 h" in stale_problem
    assert "30 min" in backlog_problem


def test_old_frames_are_a_problem_only_while_services_are_in_use(context, data):
    store_messages(data, make_upload_messages(FEATURES, "a"))
    age_commits(context, 45 * 86_400)
    assert get_status(context)["ok"]
    with hold_locks(context, "watch", "detect"):
        (problem,) = get_status(context)["problems"]
    assert "No frame has arrived for 45 d" in problem
    assert "No service is running" in get_status(context)["problems"][0]
    dismiss_stopped_services(context)
    assert get_status(context)["ok"]


@pytest.mark.parametrize("user_action", ["remove", "upload"])
def test_failed_last_upload_is_reported_until_resolved(user_action, context, data, tmp_path):
    (path := tmp_path / "bad.wav").touch()
    store_messages(data, [UploadStatusMessage("s", "bad", str(path), "failed", reason="no audio")])
    (problem,) = get_status(context)["problems"]
    assert f"{path}, failed: no audio" in problem
    if user_action == "remove":
        path.unlink()
    else:
        store_messages(data, make_upload_messages(FEATURES, "a"))
    assert get_status(context)["ok"]


def test_rejected_spool_message_is_kept_once_and_reported(context, data):
    first, second, _ = make_frame_messages(FEATURES)
    rejected = encode_message(replace(first, source=""))
    for _ in range(2):
        Spool(data / "spool/capture").add_batch([rejected, encode_message(second)])
    with open_writer(context) as writer:
        drain_spools(writer)
    assert [read_batch(path) for path in data.glob("spool/*/*")] == [[rejected]]
    status = get_status(context)
    assert (status["frames"], status["rejected"], status["ok"]) == (1, 1, False)
    assert str(data / "spool/rejected") in status["problems"][0]
