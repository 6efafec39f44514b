"""Delivers the spool to the server in order, retrying until each batch is acknowledged."""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

import zmq

from roomtone_device.protocol.messages import Message, encode_message, remove_newest_feature
from roomtone_device.transport.connection import (
    MAX_BATCH_MESSAGES,
    REQUEST_ID_BYTES,
    STATUS_STORED,
    ServerAddress,
    connect_socket,
)
from roomtone_device.transport.spool import Spool, read_batch

log = logging.getLogger(__name__)

# An unacknowledged batch is resent after a timeout that doubles up to the maximum.
_INITIAL_ACK_TIMEOUT_SECONDS = 2.0
_MAX_ACK_TIMEOUT_SECONDS = 30.0
# One week of frames (32 MB), buffered while the disk is full and the server is unreachable.
_MAX_IN_MEMORY_BATCHES = 10_080
_SHUTDOWN_TIMEOUT_SECONDS = 1.0


class Sender:
    """A context manager that runs the delivery thread. Spooled messages survive a power failure."""

    def __init__(
        self,
        spool_directory: Path,
        address: ServerAddress,
        filter_messages: Callable[[Sequence[bytes]], list[bytes]] = list,
    ) -> None:
        """`filter_messages` selects the encoded messages to spool, and again those to transmit."""
        self._filter_messages = filter_messages
        self._spool = Spool(spool_directory)
        self._address = address
        # Each entry is a spool file, or an in-memory batch that could not be written.
        self._queue: deque[Path | list[bytes]] = deque(self._spool.list_batches())
        self._in_memory_count = 0
        self._queue_changed = threading.Condition()
        self._is_closing = False
        self._context = zmq.Context()
        self._socket = connect_socket(self._context, address)
        self._thread = threading.Thread(target=self._run_delivery_loop, name="sender", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.wait_until_delivered(_SHUTDOWN_TIMEOUT_SECONDS)
        with self._queue_changed:
            self._is_closing = True
            self._queue_changed.notify_all()
        self._context.term()  # Interrupts the thread, which closes its socket.
        self._thread.join()

    def send(self, messages: Sequence[Message], *, buffer_on_error: bool = False) -> None:
        """Spool `messages`. On OSError, keep them in memory if `buffer_on_error`, or else raise."""
        if not (encoded := self._filter_messages(list(map(encode_message, messages)))):
            return
        entry: Path | list[bytes]
        try:
            entry = self._spool.add_batch(encoded)
        except OSError:
            if not buffer_on_error or self._in_memory_count >= _MAX_IN_MEMORY_BATCHES:
                raise
            entry = encoded
        with self._queue_changed:
            self._in_memory_count += isinstance(entry, list)
            self._queue.append(entry)
            self._queue_changed.notify_all()

    def wait_until_delivered(self, timeout_seconds: float | None = None) -> bool:
        with self._queue_changed:
            return self._queue_changed.wait_for(lambda: not self._queue, timeout_seconds)

    def _run_delivery_loop(self) -> None:
        try:
            while self._wait_for_entries():
                entry_count, messages = self._collect_messages()
                for start_index in range(0, len(messages), MAX_BATCH_MESSAGES):
                    self._send_until_acknowledged(
                        messages[start_index : start_index + MAX_BATCH_MESSAGES]
                    )
                self._remove_entries(entry_count)
        except zmq.ContextTerminated:
            pass
        except Exception as error:
            # Exit so that the supervisor restarts the service; otherwise it would appear healthy.
            log.error("Cannot deliver the spool in %s: %s", self._spool.directory, error)
            os._exit(1)
        finally:
            self._socket.close()

    def _wait_for_entries(self) -> bool:
        with self._queue_changed:
            self._queue_changed.wait_for(lambda: self._queue or self._is_closing)
            return not self._is_closing

    def _collect_messages(self) -> tuple[int, list[bytes]]:
        """Read the oldest entries until a batch is full. Return their count and their messages."""
        entry_count = 0
        messages: list[bytes] = []
        while entry_count < len(self._queue) and len(messages) < MAX_BATCH_MESSAGES:
            entry = self._queue[entry_count]
            messages += read_batch(entry) if isinstance(entry, Path) else entry
            entry_count += 1
        return entry_count, messages

    def _remove_entries(self, entry_count: int) -> None:
        with self._queue_changed:
            for _ in range(entry_count):
                entry = self._queue.popleft()
                if isinstance(entry, Path):
                    entry.unlink(missing_ok=True)
                else:
                    self._in_memory_count -= 1
            self._queue_changed.notify_all()

    def _send_until_acknowledged(self, batch: list[bytes]) -> None:
        request_id = os.urandom(REQUEST_ID_BYTES)
        ack_timeout = _INITIAL_ACK_TIMEOUT_SECONDS
        while True:
            self._socket.poll(flags=zmq.POLLOUT)  # Blocks until connected.
            if not (batch := self._filter_messages(batch)):
                return
            self._socket.send_multipart([request_id, *batch])
            deadline = time.monotonic() + ack_timeout
            while self._socket.poll(int(max(0, deadline - time.monotonic()) * 1000)):
                reply = self._socket.recv_multipart()
                if reply == [request_id, STATUS_STORED]:
                    return
                if reply[0] != request_id:
                    continue
                if (reduced_batch := remove_newest_feature(batch)) != batch:
                    log.warning(
                        "The server at %s runs an older roomtone, so it gets frames without "
                        "their newer features. Upgrade it.",
                        self._address.endpoint,
                    )
                    self._send_until_acknowledged(reduced_batch)
                    return
                log.error(
                    "The server at %s runs another version of roomtone. Frames stay in the "
                    "spool until both ends run the same release.",
                    self._address.endpoint,
                )
                deadline = time.monotonic() + 10 * _MAX_ACK_TIMEOUT_SECONDS
            ack_timeout = min(2 * ack_timeout, _MAX_ACK_TIMEOUT_SECONDS)
