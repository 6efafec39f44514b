"""The lock file of each service, which shows whether it runs and whether it ever has."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from roomtone.common.data_directory import DataDirectory
from roomtone_device.errors import RoomtoneError
from roomtone_device.system.files import acquire_lock

SERVICE_NAMES = "capture", "watch", "detect"
# `is_service_running` holds the lock for an instant, which must not prevent a start.
_LOCK_RETRY_COUNT = 10
_LOCK_RETRY_DELAY_SECONDS = 0.05


class ServiceRunningError(RoomtoneError):
    """Another process holds the service's lock."""


@contextmanager
def acquire_service_lock(data_directory: DataDirectory, name: str) -> Iterator[None]:
    """Hold the lock of the service `name`, or raise ServiceRunningError."""
    message = (
        f"`roomtone {name}` is already running on {data_directory.root}. "
        "Stop it first, or choose another data directory with --data."
    )
    path = data_directory.get_lock_path(name)
    with ExitStack() as stack:
        for _ in range(_LOCK_RETRY_COUNT):
            with suppress(RoomtoneError):
                stack.enter_context(acquire_lock(path, busy_message=message))
                break
            time.sleep(_LOCK_RETRY_DELAY_SECONDS)
        else:
            raise ServiceRunningError(message)
        yield


def is_service_running(data_directory: DataDirectory, name: str) -> bool:
    try:
        with data_directory.get_lock_path(name).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError, NotADirectoryError:
        pass
    return False


def is_service_in_use(data_directory: DataDirectory, name: str) -> bool:
    """Return whether the service `name` has run here, and was not marked unused since."""
    has_run = data_directory.get_lock_path(name).exists()
    return has_run and not _get_unused_marker_path(data_directory, name).exists()


def set_service_in_use(data_directory: DataDirectory, name: str, *, is_in_use: bool) -> None:
    marker_path = _get_unused_marker_path(data_directory, name)
    if is_in_use:
        marker_path.unlink(missing_ok=True)
    elif data_directory.get_lock_path(name).exists():
        marker_path.touch()


def _get_unused_marker_path(data_directory: DataDirectory, name: str) -> Path:
    return data_directory.get_lock_path(name).with_suffix(".unused")
