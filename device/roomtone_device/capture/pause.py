"""The user's pause of capture, stored in a file so that it persists across restarts."""

import math
import time
from pathlib import Path

from roomtone_device.system import clock
from roomtone_device.system.files import sync_path, write_atomically

INDEFINITE = math.inf


def start_pause(path: Path, seconds: float = INDEFINITE) -> None:
    try:
        fields = time.time() + seconds, clock.get_boot_id(), clock.get_uptime() + seconds
        write_atomically(path, " ".join(map(str, fields)).encode())
    except OSError:
        path.write_bytes(b"")  # An empty file fits on a full disk, and means an indefinite pause.
        sync_path(path.parent)


def end_pause(path: Path) -> None:
    path.unlink(missing_ok=True)


def get_pause_end(path: Path) -> float | None:
    """Return the Unix time at which the pause ends, or None if capture is not paused."""
    try:
        wall_time, boot_id, uptime = path.read_text().split()
        # Within one boot the uptime is used, so that a clock step cannot shorten the pause.
        end_time = (
            clock.get_boot_time() + float(uptime)
            if boot_id == clock.get_boot_id()
            else float(wall_time)
        )
    except FileNotFoundError:
        return None
    except ValueError:
        return INDEFINITE  # Fail closed: an unparsable file keeps capture paused.
    return end_time if end_time > time.time() else None
