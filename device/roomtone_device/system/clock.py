"""Readings of the system clocks."""

import time
from contextlib import suppress
from functools import cache
from pathlib import Path
lazy import ctypes

from roomtone_device.system.libc import load_libc

_TIME_ERROR = 5
_HARDWARE_CLOCK_DIRECTORY = Path("/sys/class/rtc")
_MAX_HARDWARE_CLOCK_ERROR_SECONDS = 120
_MIN_PLAUSIBLE_TIME = 1_767_225_600  # 2026. A reset hardware clock starts in an earlier year.


def get_uptime() -> float:
    """Return the seconds since boot, including suspends. This clock is never stepped."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def get_boot_time() -> float:
    """Return the Unix time of the boot according to the wall clock. A clock step changes it."""
    return time.time() - get_uptime()


@cache
def get_boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text()[:8]


def is_synchronised() -> bool:
    """Return whether NTP has synchronised the clock, using a read-only adjtimex(2) call."""
    return 0 <= int(load_libc().adjtimex(ctypes.create_string_buffer(512))) < _TIME_ERROR


@cache
def matches_hardware_clock() -> bool:
    """Return whether a real-time clock, which runs while the power is off, confirms the time.

    One without a battery restarts at its epoch, and so disagrees with a restored system time.
    """
    for path in _HARDWARE_CLOCK_DIRECTORY.glob("rtc*/since_epoch"):
        with suppress(OSError, ValueError):  # A clock that has lost power may refuse the read.
            hardware_time = int(path.read_text())
            # It holds UTC or, on a machine that also boots Windows, local time.
            errors = (hardware_time - time.time() - utc_offset for utc_offset in _get_utc_offsets())
            is_matching = min(map(abs, errors)) <= _MAX_HARDWARE_CLOCK_ERROR_SECONDS
            if is_matching and hardware_time > _MIN_PLAUSIBLE_TIME:
                return True
    return False


def _get_utc_offsets() -> tuple[int, int]:
    return 0, time.localtime().tm_gmtoff
