"""Creation and termination of child processes."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

from roomtone_device.system.libc import load_libc

PIPE_BYTES = 1 << 20  # Buffers hours of frames, so a busy parent does not block its child.
_PR_SET_PDEATHSIG = 1


def build_module_command(module: str) -> list[str]:
    return [sys.executable, "-P", "-m", module]


def start_process(command: list[str], *, buffered: bool) -> subprocess.Popen[bytes]:
    """Start `command` with pipes on stdin and stdout."""
    return subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=-1 if buffered else 0,
        pipesize=PIPE_BYTES,
        process_group=0,  # The terminal's SIGINT goes to the parent only.
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    )


def kill_process(process: subprocess.Popen[bytes]) -> None:
    with suppress(BrokenPipeError), process:  # Closing stdin flushes into a broken pipe.
        process.kill()


def set_parent_death_signal(signal_number: int) -> None:
    """Have the kernel send `signal_number` to this process when its parent exits."""
    load_libc().prctl(_PR_SET_PDEATHSIG, signal_number)


def exit_with_parent() -> None:
    """Terminate this process when its parent exits. Call it first in a `start_process` child."""
    set_parent_death_signal(signal.SIGKILL)
    # If the parent exited before that call, the closed pipes end this process.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
