"""The file lock that serialises the database's writers across processes."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

from roomtone.common.data_directory import DataDirectory
from roomtone_device.errors import RoomtoneError
from roomtone_device.system.files import acquire_lock

_POLL_INTERVAL_SECONDS = 0.01

lock_wait_callback = ContextVar[Callable[[], None] | None]("lock_wait_callback", default=None)
"""Called repeatedly while another process holds the lock. It may raise to cancel the wait."""


@contextmanager
def acquire_writer_lock(data_directory: DataDirectory) -> Iterator[None]:
    """Wait for the lock, which `redetect` or `restore` can hold for minutes."""
    path, on_wait = data_directory.get_lock_path("writer"), lock_wait_callback.get()
    with ExitStack() as stack:
        while True:
            try:
                stack.enter_context(acquire_lock(path, busy_message="Busy." if on_wait else ""))
                break
            except RoomtoneError:
                assert on_wait
                on_wait()
                time.sleep(_POLL_INTERVAL_SECONDS)
        yield
