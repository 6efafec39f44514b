"""Receives batches of messages on an IPC socket and, if configured, on TCP under CURVE."""

import logging
from dataclasses import dataclass
from itertools import islice

import zmq
from msgspec.structs import replace
from zmq.utils import z85

from roomtone.common.data_directory import DataDirectory
from roomtone.storage.timelines import REMOTE_SOURCE_SEPARATOR
from roomtone.transport import keys
from roomtone.transport.validation import decode_valid_messages
from roomtone_device.errors import RoomtoneError
from roomtone_device.protocol.messages import Message, UnsupportedVersionError
from roomtone_device.transport.connection import (
    MAX_BATCH_MESSAGES,
    REQUEST_ID_BYTES,
    STATUS_STORED,
    STATUS_UPGRADE,
)

log = logging.getLogger(__name__)

_MAX_PART_BYTES = 1_000_000  # ZeroMQ disconnects a peer that sends more, without buffering it.
_MAX_MESSAGES_PER_COMMIT = 512
_MAX_LIVE_BATCH_MESSAGES = 2  # A larger batch is a backlog, and has lower priority.
_MAX_READS_PER_POLL = 2000
_HEARTBEAT_INTERVAL_MS = 60_000  # Heartbeats let ZeroMQ free the state of dead TCP connections.


@dataclass(frozen=True)
class Batch:
    """The valid messages of one request, and the routing information for its reply."""

    socket: zmq.Socket[bytes]
    peer_id: bytes
    request_id: bytes
    messages: list[Message]

    def send_reply(self, status: bytes = STATUS_STORED) -> None:
        self.socket.send_multipart([self.peer_id, self.request_id, status])


def bind_tcp_endpoint(socket: zmq.Socket[bytes], endpoint: str) -> None:
    socket.ipv6 = "[" in endpoint
    try:
        socket.bind(endpoint)
    except zmq.ZMQError as error:
        raise RoomtoneError(
            f"Cannot listen on {endpoint}: {error.strerror}. Correct link.listen."
        ) from None


class Receiver:
    def __init__(
        self,
        zmq_context: zmq.Context[zmq.Socket[bytes]],
        data_directory: DataDirectory,
        listen_endpoint: str,
    ) -> None:
        self._zmq_context = zmq_context
        self._data_directory = data_directory
        self._poller = zmq.Poller()
        # By peer ID: a sender has at most one unacknowledged batch.
        self._pending_batches: dict[bytes, Batch] = {}
        self._ipc_socket = self._create_socket(zmq.ROUTER)
        self._ipc_socket.bind(data_directory.get_socket_address("frames"))
        self._zap_socket = self._create_socket(zmq.REP)
        if listen_endpoint:
            self._zap_socket.bind("inproc://zeromq.zap.01")
            self._tcp_socket = self._bind_tcp_socket(listen_endpoint)

    def receive_batches(self, timeout_seconds: float) -> list[Batch]:
        """Return the batches for one commit, waiting up to `timeout_seconds` if none is pending."""
        timeout_ms = 0 if self._pending_batches else int(timeout_seconds * 1000)
        for socket, _ in self._poller.poll(timeout_ms):
            for _ in range(_MAX_READS_PER_POLL):
                if not socket.poll(0):
                    break
                if socket is self._zap_socket:
                    self._handle_zap_request()
                else:
                    self._read_batch(socket)
        prioritized = sorted(
            self._pending_batches.values(),
            key=lambda batch: len(batch.messages) > _MAX_LIVE_BATCH_MESSAGES,
        )
        selected = islice(prioritized, _MAX_MESSAGES_PER_COMMIT // MAX_BATCH_MESSAGES)
        return [self._pending_batches.pop(batch.peer_id) for batch in selected]

    def _create_socket(self, socket_type: int) -> zmq.Socket[bytes]:
        socket = self._zmq_context.socket(socket_type)
        socket.maxmsgsize, socket.rcvhwm, socket.linger = _MAX_PART_BYTES, 4, 200
        self._poller.register(socket, zmq.POLLIN)
        return socket

    def _bind_tcp_socket(self, endpoint: str) -> zmq.Socket[bytes]:
        socket = self._create_socket(zmq.ROUTER)
        _, socket.curve_secretkey = keys.get_or_create_server_keys(self._data_directory)
        socket.curve_server = True
        socket.zap_domain = b"roomtone"
        socket.heartbeat_ivl = _HEARTBEAT_INTERVAL_MS
        bind_tcp_endpoint(socket, endpoint)
        return socket

    def _read_batch(self, socket: zmq.Socket[bytes]) -> None:
        parts = socket.recv_multipart(copy=False)
        peer_id, request_id, *encoded_messages = (part.bytes for part in parts)
        if len(encoded_messages) > MAX_BATCH_MESSAGES or len(request_id) != REQUEST_ID_BYTES:
            # The received sizes are omitted so that the log's rate limit sees identical warnings.
            log.warning(
                "Ignored a malformed batch: expected a request ID of %d bytes and up to %d "
                "messages. Only roomtone's services should send to this socket.",
                REQUEST_ID_BYTES,
                MAX_BATCH_MESSAGES,
            )
            return
        pending_batch = self._pending_batches.get(peer_id)
        if pending_batch and pending_batch.request_id == request_id:
            return  # A retransmission of the pending batch.
        is_remote = socket is not self._ipc_socket
        client_name = str(parts[1].get("User-Id")) if is_remote else ""
        if is_remote and not keys.is_client_authorized(self._data_directory, client_name):
            return  # The key was revoked after the handshake.
        try:
            messages = decode_valid_messages(encoded_messages, self._data_directory)
        except UnsupportedVersionError as error:
            log.error("%s", error)
            Batch(socket, peer_id, request_id, []).send_reply(STATUS_UPGRADE)
            return
        except OSError as error:
            log.error("Cannot keep a rejected message: %s. It stays spooled.", error.strerror)
            return
        if is_remote:
            prefix = client_name + REMOTE_SOURCE_SEPARATOR
            messages = [replace(message, source=prefix + message.source) for message in messages]
        self._pending_batches[peer_id] = Batch(socket, peer_id, request_id, messages)

    def _handle_zap_request(self) -> None:
        """Accept or reject a CURVE handshake by its public key (ZAP, ZeroMQ RFC 27)."""
        version, request_id, _, address, _, _, public_key = self._zap_socket.recv_multipart()
        names_by_key = keys.load_authorized_clients(self._data_directory)
        client_name = names_by_key.get(z85.encode(public_key), "")
        if client_name:
            log.debug("Accepted the recorder %s from %s.", client_name, address.decode())
        else:
            log.warning(
                "Rejected an unknown key from %s. Create one with `roomtone keys NAME`.",
                address.decode(),
            )
        status = b"200" if client_name else b"400"
        reply = [version, request_id, status, b"", client_name.encode(), b""]
        self._zap_socket.send_multipart(reply)
