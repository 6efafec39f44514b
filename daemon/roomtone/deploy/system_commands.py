"""Running system programs as subprocesses."""

import os
import shlex
import subprocess
from pathlib import Path

from roomtone.common.text import sanitize_text
from roomtone_device.errors import RoomtoneError


def run_command(*command: str | Path, allowed_exit_code: int = 0) -> str:
    """Return the standard output of `command`, which must exit with 0 or `allowed_exit_code`."""
    process = subprocess.run(command, capture_output=True)
    # The output contains file names, so it is decoded like one.
    if process.returncode not in (0, allowed_exit_code):
        command_line = shlex.join(map(str, command))
        stderr = " ".join(os.fsdecode(process.stderr).split())
        raise RoomtoneError(sanitize_text(f"`{command_line}` failed: {stderr}"))
    return os.fsdecode(process.stdout)
