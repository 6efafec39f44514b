"""Runs each service as a child process, and restarts it with exponential backoff when it exits."""

import logging
import os
import shlex
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress

from roomtone.services.lifecycle import ServiceHandle
from roomtone_device.system.processes import build_module_command, set_parent_death_signal

log = logging.getLogger(__name__)

_POLL_INTERVAL_SECONDS = 0.5
_MAX_BACKOFF_SECONDS = 10  # Low enough to reopen a reconnected microphone within 30 s.
_BACKOFF_RESET_UPTIME_SECONDS = 30
_SHUTDOWN_TIMEOUT_SECONDS = 8


class ChildProcess:
    """A `roomtone` subprocess, started on construction. `quiet` discards its stderr."""

    def __init__(self, arguments: Sequence[str], *, quiet: bool = False) -> None:
        self.name, self._arguments, self._quiet = arguments[0], arguments, quiet
        self._backoff_seconds = 0.0
        self._restart_deadline: float | None = None
        self._start_process()

    def restart_if_exited(self) -> None:
        """Schedule a restart if the process has exited, and perform it once the backoff elapses."""
        now, exit_code = time.monotonic(), self._process.poll()
        if exit_code is None:
            return
        if self._restart_deadline is None:
            uptime_seconds = now - self._start_time
            if uptime_seconds > _BACKOFF_RESET_UPTIME_SECONDS or exit_code == -signal.SIGKILL:
                self._backoff_seconds = 0
            self._restart_deadline = now + self._backoff_seconds + _POLL_INTERVAL_SECONDS / 2
            self._backoff_seconds = min(2 * self._backoff_seconds + 1, _MAX_BACKOFF_SECONDS)
            if exit_code < 0:
                log.warning("%s was killed by signal %d; restarting it.", self.name, -exit_code)
            else:
                log.warning("%s exited with status %d; restarting it.", self.name, exit_code)
        elif now >= self._restart_deadline:
            self._start_process()

    def request_stop(self) -> None:
        self._process.terminate()

    def wait_for_exit(self) -> None:
        """Wait for the process to exit, sending SIGKILL after `_SHUTDOWN_TIMEOUT_SECONDS`."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_SHUTDOWN_TIMEOUT_SECONDS)
        self._process.kill()
        exit_code = self._process.wait()
        log.debug("%s stopped with status %d.", self.name, exit_code)

    def _start_process(self) -> None:
        self._start_time, self._restart_deadline = time.monotonic(), None
        self._process = subprocess.Popen(
            [*build_module_command("roomtone"), *self._arguments],
            env={name: value for name, value in os.environ.items() if name != "NOTIFY_SOCKET"},
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL if self._quiet else None,
            # Capture must stop even if the supervisor is killed with SIGKILL.
            preexec_fn=lambda: set_parent_death_signal(signal.SIGTERM),
        )
        log.debug("Started PID %d: roomtone %s", self._process.pid, shlex.join(self._arguments))


def supervise_commands(service: ServiceHandle, commands: Sequence[Sequence[str]]) -> None:
    """Run each argument list in `commands` until `service` is stopped. Stop the last one last."""
    children = [ChildProcess(arguments) for arguments in commands]
    service.notify_ready()
    while not service.stop_event.wait(_POLL_INTERVAL_SECONDS):
        for child in children:
            child.restart_if_exited()
        service.reset_watchdog()
    # `detect` must outlive the senders to receive their final, partial frames.
    for group in (children[:-1], children[-1:]):
        for child in group:
            child.request_stop()
        for child in group:
            child.wait_for_exit()
