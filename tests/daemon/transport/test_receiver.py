"""Senders and the receiver of `detect`, over real IPC and TCP sockets."""

import errno
import subprocess
from copy import replace

import pytest
import zmq

from roomtone_device.protocol.messages import encode_message
from roomtone_device.transport.connection import ServerAddress, connect_socket
from roomtone_device.transport.spool import Spool, read_batch
from tests.support.audio_files import encode_wav, make_stepped_tone
from tests.support.commands import (
    find_free_port,
    get_status,
    run_json,
    run_roomtone,
    run_service_process,
    wait_until,
)
from tests.support.diaries import (
    count_frames,
    get_boundary_minutes,
    make_features,
    make_frame_messages,
    query_rows,
)
from tests.support.senders import create_local_address, open_local_sender
from tests.support.timeouts import TIMEOUT_SECONDS

FRAME_MESSAGES = make_frame_messages(make_features(("Home", 20), ("Bus", 20)))


def send_batch(address, *parts, timeout_seconds=TIMEOUT_SECONDS):
    """Send `parts` as one batch, and return the reply's status, or None after a timeout."""
    with zmq.Context() as context, connect_socket(context, address) as socket:
        if socket.poll(timeout_seconds * 1000, zmq.POLLOUT):
            socket.send_multipart([b"8 bytes.", *parts])
        return socket.recv_multipart()[1] if socket.poll(timeout_seconds * 1000) else None


def test_spooled_frames_are_delivered_later_and_duplicates_are_stored_once(data):
    with open_local_sender(data) as sender:
        sender.send(FRAME_MESSAGES[:25])
    assert get_status()["backlog"] == 25
    with open_local_sender(data) as sender, run_service_process("detect"):
        sender.send(FRAME_MESSAGES[10:])
        assert sender.wait_until_delivered(TIMEOUT_SECONDS)
    assert (count_frames(data), get_status()["backlog"]) == (40, 0)
    assert get_boundary_minutes(data) == pytest.approx([20], abs=0.2)


def test_data_directory_path_may_exceed_the_socket_path_limit(tmp_path):
    long_path = tmp_path / ("x " * 100)
    with run_service_process("detect", "--data", long_path), open_local_sender(long_path) as sender:
        sender.send(FRAME_MESSAGES)
        assert sender.wait_until_delivered(TIMEOUT_SECONDS)
    assert count_frames(long_path) == 40


def test_frames_are_buffered_in_memory_when_the_disk_is_full(data, monkeypatch):
    def raise_enospc(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Spool, "add_batch", raise_enospc)
    with open_local_sender(data) as sender:
        sender.send(FRAME_MESSAGES, buffer_on_error=True)
        with run_service_process("detect"):
            assert sender.wait_until_delivered(TIMEOUT_SECONDS)
    assert count_frames(data) == 40


def test_malformed_messages_are_logged_and_do_not_block_valid_ones(data):
    address, valid_message = create_local_address(data), encode_message(FRAME_MESSAGES[0])
    with run_service_process("detect", stderr=subprocess.PIPE, text=True) as detector:
        truncated_message = encode_message(replace(FRAME_MESSAGES[1], features=b"short"))
        assert send_batch(address, b"nonsense", truncated_message, valid_message) == b"stored"
        assert send_batch(address, valid_message[:2] + b"\4" + valid_message[3:]) == b"upgrade"
        assert send_batch(address, *[valid_message] * 33, timeout_seconds=1) is None
        assert send_batch(address, bytes(2_000_000), timeout_seconds=1) is None
        assert send_batch(address, encode_message(FRAME_MESSAGES[1])) == b"stored"
        assert "already running" in run_roomtone("detect", exit_code=1).stderr
        detector.terminate()
        log = detector.stderr.read()
    assert "malformed" in log and "same release" in log and "Traceback" not in log
    assert count_frames(data) == 2
    (rejected_path,) = data.glob("spool/rejected/*")
    assert read_batch(rejected_path) == [b"nonsense", truncated_message]


@pytest.fixture
def endpoint(config, tmp_path):
    """Configure a TCP endpoint, and create belt.key in `tmp_path`."""
    endpoint = f"tcp://127.0.0.1:{find_free_port()}"
    config.write_text(f'[link]\nlisten = "{endpoint}"\n')
    run_roomtone("keys", "belt", cwd=tmp_path)
    return endpoint


def test_remote_recorder_delivers_a_backlog_of_one_week(endpoint, tmp_path, data):
    backlog = make_frame_messages(make_features(*[("Home", 700), ("Bus", 20)] * 14))
    spool = Spool(tmp_path / "belt/spool/watch")
    for start_index in range(0, len(backlog), 10):
        spool.add_batch(
            [encode_message(frame) for frame in backlog[start_index : start_index + 10]]
        )
    (tmp_path / "inbox").mkdir()
    (tmp_path / "inbox/20260401_090000.wav").write_bytes(encode_wav(make_stepped_tone(61)))
    (tmp_path / "belt.toml").write_text(
        f'[link]\nserver = "{endpoint}"\nkey = "belt.key"\n[uploads]\nsettle_seconds = 0\n'
    )
    recorder_options = "--data", tmp_path / "belt", "--config", tmp_path / "belt.toml"
    with (
        run_service_process("run", "--no-mic", "--watch", tmp_path / "inbox", *recorder_options),
        run_service_process("detect"),
    ):
        wait_until(lambda: count_frames(data) == len(backlog) + 2)
        findings = {
            finding["check"]: finding["verdict"]
            for finding in run_json("doctor", "--no-mic", *recorder_options)
        }
        assert findings["link"] == "ok"
    assert {row["source"] for row in run_json("episodes")} == {"belt::microphone", "belt::inbox"}
    assert len(get_boundary_minutes(data)) == 27
    assert not (tmp_path / "belt/diary.db").exists()


def test_only_authorized_keys_can_store_frames(endpoint, tmp_path, data):
    key_path, frame = tmp_path / "belt.key", encode_message(FRAME_MESSAGES[0])
    assert key_path.stat().st_mode & 0o077 == 0
    run_roomtone("keys", "revoked", cwd=tmp_path)
    run_roomtone("keys", "revoked", "--revoke")
    assert run_json("keys") == [{"recorder": "belt"}]
    with run_service_process("detect"):
        assert send_batch(ServerAddress(endpoint, key_path)) == b"stored"
        assert send_batch(ServerAddress(endpoint), frame, timeout_seconds=1) is None
        assert (
            send_batch(ServerAddress(endpoint, tmp_path / "revoked.key"), frame, timeout_seconds=1)
            is None
        )
        assert count_frames(data) == 0
        assert send_batch(ServerAddress(endpoint, key_path), frame) == b"stored"
    assert query_rows(data, "SELECT source FROM recordings") == [("belt::microphone",)]
