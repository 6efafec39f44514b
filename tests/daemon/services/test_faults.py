"""Seeded fault injection into all three services: SIGKILL, a full disk and socket faults.

For a longer run: `./run-tests -n0 -s tests/daemon/services/test_faults.py --kills 500`.
"""

import random
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from itertools import batched, pairwise

import numpy as np
import pytest

from roomtone.demo import synthetic
from roomtone_device.capture import state
from tests.support.audio_files import encode_wav, make_stepped_tone, write_test_file
from tests.support.commands import get_status, run_json, run_roomtone, start_process, wait_until
from tests.support.diaries import MONDAY, query_rows
from tests.support.timeouts import TIMEOUT_SCALE, TIMEOUT_SECONDS
from tests.support.tools import require_tool

# Runs `roomtone`, appending each frame that the spool has persisted to the file in argv[1].
TRACING_SCRIPT = """
import sys
from roomtone.cli.main import main
from roomtone_device.protocol.messages import FrameMessage, decode_message
from roomtone_device.transport.spool import Spool

original_add, trace_file = Spool.add_batch, open(sys.argv.pop(1), "a", buffering=1)

def add_and_trace(spool, messages):
    path = original_add(spool, messages)
    for message in map(decode_message, messages):
        if isinstance(message, FrameMessage):
            print(message.recording, float(message.offset), file=trace_file, flush=True)
    return path

Spool.add_batch = add_and_trace
main()
"""
MINUTES_PER_FILE = 5


@pytest.fixture
def tmpfs_directory(data):
    data.mkdir()
    command = [require_tool("mount"), "-t", "tmpfs", "-o", "size=400m,mode=700", "none", data]
    if subprocess.run(command).returncode:
        pytest.skip("mounting a tmpfs needs CAP_SYS_ADMIN")
    yield data
    subprocess.run(["umount", "--lazy", data], check=True)


class ServiceProcesses:
    def __init__(self, log_directory, upload_directory):
        self.trace_path, self._log_path = log_directory / "trace", log_directory / "log"
        self._commands = {
            "capture": ["capture"],
            "watch": ["watch", upload_directory],
            "detect": ["detect"],
        }
        self.processes = {}

    def restart_exited_processes(self):
        for name, command in self._commands.items():
            if name not in self.processes or self.processes[name].poll() is not None:
                with self._log_path.open("a") as log:
                    self.processes[name] = start_process(
                        [sys.executable, "-c", TRACING_SCRIPT, self.trace_path, *command],
                        stderr=log,
                    )

    def kill_process(self, name):
        self.processes[name].kill()
        self.processes[name].wait()

    def stop_processes(self):
        """Stop `detect` last. If a service does not exit, kill it and the remaining ones."""
        with ExitStack() as stack:
            for process in self.processes.values():
                stack.enter_context(process)
            for process in self.processes.values():
                process.send_signal(signal.SIGCONT)
                process.terminate()
                process.wait(TIMEOUT_SECONDS)


def fill_disk(filler_path):
    with suppress(OSError), filler_path.open("ab", buffering=0) as file:
        while True:
            file.write(bytes(1 << 20))


def send_random_bytes(data, rng):
    with socket.socket(socket.AF_UNIX) as peer, suppress(OSError):
        peer.settimeout(1)
        peer.connect(str(data / "run/frames.sock"))
        peer.sendall(rng.randbytes(1000))


def generate_wav_files(file_count):
    """Yield the names and contents of `file_count` consecutive WAV files."""
    visits = synthetic.generate_itinerary(5, file_count * MINUTES_PER_FILE / 60)
    for index, part in enumerate(
        batched(synthetic.synthesize_audio(visits, 5), MINUTES_PER_FILE, strict=False)
    ):
        start = datetime.fromtimestamp(MONDAY + 60 * MINUTES_PER_FILE * index, UTC)
        yield f"{start:%Y%m%d_%H%M%S}.wav", encode_wav(np.concatenate(part).clip(-1, 1))


def test_capture_state_is_saved_on_a_full_disk(tmpfs_directory):
    state.save_state(
        path := tmpfs_directory / "capture.json", state.CaptureState(fault="A long fault.")
    )
    fill_disk(tmpfs_directory / "filler")
    state.save_state(path, new_state := state.CaptureState(last_frame_at=60))
    assert state.load_state(path) == new_state


def test_no_spooled_frame_is_lost_or_duplicated(
    tmpfs_directory, microphone, tmp_path, config, request
):
    data, upload_directory, kill_count = (
        tmpfs_directory,
        tmp_path / "uploads",
        request.config.getoption("kills"),
    )
    config.write_text(
        "microphone.min_free_mb = 100\nuploads = { settle_seconds = 0, scan_seconds = 2 }"
    )
    upload_directory.mkdir()
    rng, services, fault_counts = (
        random.Random(kill_count),
        ServiceProcesses(tmp_path, upload_directory),
        Counter(),
    )
    parts = generate_wav_files(kill_count // 3)
    try:
        with microphone.play_in_background(make_stepped_tone(20), 200 / TIMEOUT_SCALE):
            for index in range(kill_count):
                services.restart_exited_processes()
                if index % 3 == 0 and (part := next(parts, None)):
                    write_test_file(upload_directory / ".part", part[1]).rename(
                        upload_directory / part[0]
                    )
                fault = rng.choice(
                    ["none"] * 5 + ["full disk", "stopped", "no socket", "random bytes"]
                )
                if fault == "full disk":
                    fill_disk(data / "filler")
                elif fault == "stopped":
                    services.processes["detect"].send_signal(signal.SIGSTOP)
                elif fault == "no socket":
                    (data / "run/frames.sock").unlink(missing_ok=True)
                elif fault == "random bytes":
                    send_random_bytes(data, rng)
                time.sleep(rng.uniform(0, 1.5 if fault == "none" else 4))
                services.kill_process(service_name := rng.choice(list(services.processes)))
                services.processes["detect"].send_signal(signal.SIGCONT)
                (data / "filler").unlink(missing_ok=True)
                fault_counts.update([fault, service_name])
            services.kill_process("detect")  # The restart recreates a deleted socket.

            def is_ingest_complete():
                services.restart_exited_processes()
                return [file["state"] for file in run_json("files")] == ["done"] * (kill_count // 3)

            wait_until(is_ingest_complete, 3 * TIMEOUT_SECONDS)
            # On a slow machine, every earlier capture may have been killed before its first frame.
            wait_until(lambda: services.restart_exited_processes() or get_status()["recorders"])
        wait_until(lambda: services.restart_exited_processes() or not get_status()["backlog"])
    finally:
        services.stop_processes()

    assert query_rows(data, "PRAGMA integrity_check") == [("ok",)]
    assert query_rows(data, "PRAGMA foreign_key_check") == []
    from_clause = "FROM frames JOIN recordings ON id = recording_id"
    stored = [
        f"{key} {offset}" for key, offset in query_rows(data, f"SELECT key, offset {from_clause}")
    ]
    spooled = set(services.trace_path.read_text().splitlines())
    assert spooled <= set(stored) and len(set(stored)) == len(stored) == get_status()["frames"]
    live_frames = query_rows(
        data, f"SELECT origin + offset, frames.seconds {from_clause} WHERE boot != ''"
    )
    assert live_frames and all(
        start + duration <= next_start + 0.31
        for (start, duration), (next_start, _) in pairwise(sorted(live_frames))
    )
    live_recordings = query_rows(data, "SELECT 1 FROM recordings WHERE boot != ''")
    assert len(run_json("gaps", "--source", "microphone")) >= len(live_recordings) - 1

    reference_options = "--data", tmp_path / "reference"
    run_roomtone("ingest", upload_directory, *reference_options)
    actual, expected = (
        [
            (row["time"], row["state"])
            for row in run_json("recent", "-n", 999, "--source", "uploads", *options)
        ]
        for options in ((), reference_options)
    )
    assert actual == expected != []
    assert "Traceback" not in (tmp_path / "log").read_text()
    print(f"\n{dict(fault_counts)}")
    print(f"{len(stored)} frames, {len(live_frames)} live, {len(actual)} boundaries")
