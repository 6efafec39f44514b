"""A service stays responsive to systemd while another process holds the writer lock."""

import socket

import pytest

from roomtone.common.data_directory import DataDirectory
from roomtone.common.writer_lock import acquire_writer_lock
from tests.support.commands import run_service_process, wait_until
from tests.support.diaries import count_frames, make_features, make_frame_messages, store_messages
from tests.support.senders import open_local_sender
from tests.support.timeouts import TIMEOUT_SECONDS

FRAMES = make_frame_messages(make_features(("Home", 3)))


@pytest.fixture
def notify_socket(tmp_path, monkeypatch):
    monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "notify"))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as receiver:
        receiver.bind(str(tmp_path / "notify"))
        receiver.settimeout(TIMEOUT_SECONDS)
        yield receiver


def test_detect_resets_the_watchdog_while_it_waits_and_then_stores_all(data, notify_socket):
    with run_service_process("detect"), open_local_sender(data) as sender:
        sender.send(FRAMES[:1])
        assert sender.wait_until_delivered(TIMEOUT_SECONDS)
        assert [notify_socket.recv(99) for _ in range(2)] == [b"READY=1", b"WATCHDOG=1"]
        with acquire_writer_lock(DataDirectory(data)):
            sender.send(FRAMES[1:])
            assert notify_socket.recv(99) == b"WATCHDOG=1"
            assert count_frames(data) == 1
        wait_until(lambda: count_frames(data) == 3)


def test_detect_stops_cleanly_while_it_waits(data, notify_socket):
    store_messages(data, FRAMES)
    with acquire_writer_lock(DataDirectory(data)), run_service_process("detect") as detect:
        assert [notify_socket.recv(99) for _ in range(2)] == [b"READY=1", b"WATCHDOG=1"]
        detect.terminate()
        assert detect.wait(TIMEOUT_SECONDS) == 0
