"""Set-up common to all services: the instance lock, logging, signal handling and sd_notify."""

import logging
import math
import os
import signal
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from roomtone.common.data_directory import DataDirectory
from roomtone.common.logs import configure_logging
from roomtone.common.service_locks import acquire_service_lock, set_service_in_use
from roomtone.common.writer_lock import lock_wait_callback

log = logging.getLogger(__name__)

_WATCHDOG_INTERVAL_SECONDS = 5


class ServiceHandle:
    """A running service's stop event, which SIGTERM and SIGINT set, and its systemd notifier."""

    def __init__(self) -> None:
        self.stop_event = threading.Event()
        self._last_watchdog_time = -math.inf

    def notify_ready(self) -> None:
        _notify_systemd(b"READY=1")

    def reset_watchdog(self) -> None:
        """Reset systemd's watchdog timer. Call only from code that a hang would stop."""
        now = time.monotonic()
        if now - self._last_watchdog_time >= _WATCHDOG_INTERVAL_SECONDS:
            self._last_watchdog_time = now
            _notify_systemd(b"WATCHDOG=1")


@contextmanager
def run_service(data_directory: DataDirectory, name: str) -> Iterator[ServiceHandle]:
    """Run the block as the only instance of the service `name` on `data_directory`."""
    data_directory.create()
    service = ServiceHandle()

    def handle_stop_signal(*_: object) -> None:
        # Calling set() here would deadlock if the signal interrupted a holder of the event's lock.
        threading.Thread(target=service.stop_event.set).start()

    for signal_number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(signal_number, handle_stop_signal)

    def handle_lock_wait() -> None:
        # Exiting loses nothing: no transaction has begun, and senders resend their batches.
        if service.stop_event.is_set():
            raise SystemExit
        service.reset_watchdog()

    configure_logging(name)
    with acquire_service_lock(data_directory, name), lock_wait_callback.set(handle_lock_wait):
        set_service_in_use(data_directory, name, is_in_use=True)
        log.debug("Started with PID %d on the data directory %s.", os.getpid(), data_directory.root)
        yield service


def _notify_systemd(message: bytes) -> None:
    """Send `message` as sd_notify(3) does. A leading @ denotes an abstract socket address."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notify_socket, suppress(OSError):
            notify_socket.sendto(message, "\0" + address[1:] if address[0] == "@" else address)
