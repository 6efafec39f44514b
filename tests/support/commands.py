"""Helpers that run `roomtone` as a subprocess."""

import json
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.timeouts import TIMEOUT_SECONDS

COMMAND = [sys.executable, "-m", "roomtone"]


def run_roomtone(*args, exit_code=0, **options):
    """Run a command, asserting no traceback and, unless it is None, `exit_code`."""
    result = subprocess.run(
        [*COMMAND, *map(str, args)],
        capture_output=True,
        text=True,
        timeout=3 * TIMEOUT_SECONDS,
        **options,
    )
    assert "Traceback" not in result.stderr, result.stderr
    assert exit_code is None or result.returncode == exit_code, result.stdout + result.stderr
    return result


def run_json(*args, exit_code=0):
    return json.loads(run_roomtone(*args, "--json", exit_code=exit_code).stdout)


class _Process(subprocess.Popen):
    def __exit__(self, error_type, *details):
        """Wait for the exit unless the block failed. In any case, leave no process running."""
        try:
            if error_type is None:
                self.wait(TIMEOUT_SECONDS)
        finally:
            self.kill()
            super().__exit__(error_type, *details)


def start_process(command, **options):
    return _Process(list(map(str, command)), **options)


def start_roomtone(*args, **options):
    return start_process([*COMMAND, *args], **options)


@contextmanager
def run_service_process(*args, **options):
    """Run a service during the block, then assert that SIGTERM makes it exit with status 0."""
    with start_roomtone(*args, **options) as process:
        yield process
        process.terminate()
    assert process.returncode == 0


def wait_until(condition, timeout_seconds=TIMEOUT_SECONDS, interval_seconds=0.1):
    """Poll `condition` every `interval_seconds`, and return its first truthy value."""
    deadline = time.monotonic() + timeout_seconds
    while True:
        start_time = time.monotonic()
        if value := condition():
            return value
        assert time.monotonic() < deadline, f"timed out after {timeout_seconds} s"
        # A condition that starts a process must leave CPU time for the work that it waits for.
        time.sleep(max(interval_seconds, 2 * (time.monotonic() - start_time)))


def get_status():
    return run_json("status", exit_code=None)


def list_child_pids(parent):
    children_paths = Path(f"/proc/{parent.pid}/task").glob("*/children")
    return [int(pid) for path in children_paths for pid in path.read_text().split()]


def is_process_running(pid):
    """Return whether the process `pid` exists and is not a zombie."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except FileNotFoundError, ProcessLookupError:
        return False


def find_child_pid(parent, command):
    """Return the PID of the child of the process `parent` that runs `command`, or None."""
    for pid in list_child_pids(parent):
        with suppress(FileNotFoundError, ProcessLookupError):
            if command in Path(f"/proc/{pid}/cmdline").read_text().split("\0"):
                return pid
    return None


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server_socket:
        return server_socket.getsockname()[1]
