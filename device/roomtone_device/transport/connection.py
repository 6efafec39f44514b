"""The transport protocol's constants, and the client socket.

A sender has one batch in flight: a multipart ZeroMQ message with a request ID followed by the
encoded messages. The receiver commits them and replies with the request ID and a status.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import zmq
import zmq.auth

from roomtone_device.errors import RoomtoneError

# Limits how long one recorder's backlog can delay the live frames of the others.
MAX_BATCH_MESSAGES = 32
REQUEST_ID_BYTES = 8
STATUS_STORED = b"stored"
# The wire versions differ. The batch stays in the spool until they match.
STATUS_UPGRADE = b"upgrade"


@dataclass(frozen=True)
class ServerAddress:
    endpoint: str
    key: Path | None = None
    """The recorder's CURVE key file, for a TCP endpoint."""


def connect_socket(context: zmq.Context[Any], address: ServerAddress) -> zmq.Socket[bytes]:
    socket: zmq.Socket[bytes] = context.socket(zmq.DEALER)
    socket.linger = 0
    socket.immediate = True  # ZeroMQ queues nothing while disconnected; the spool does.
    socket.reconnect_ivl_max = 2000
    socket.ipv6 = "[" in address.endpoint
    if address.key:
        # Heartbeats detect a half-open connection, common on Wi-Fi, and trigger a reconnect.
        socket.heartbeat_ivl, socket.heartbeat_timeout = 20_000, 20_000
        try:
            public_key, secret_key = zmq.auth.load_certificate(address.key)
            server_key = address.key.read_text().split('diary-key = "')[1][:40]
            socket.curve_publickey, socket.curve_secretkey = public_key, secret_key or b""
            socket.curve_serverkey = server_key.encode()
        except OSError, ValueError, IndexError, zmq.ZMQError:
            socket.close()
            raise RoomtoneError(
                f"{address.key} is not a readable recorder key. Create one on the server with "
                "`roomtone keys NAME`, and copy it here."
            ) from None
    try:
        socket.connect(address.endpoint)
    except zmq.ZMQError as error:
        socket.close()
        raise RoomtoneError(
            f"Cannot send to {address.endpoint}: {error.strerror}. Use the form tcp://HOST:PORT."
        ) from None
    return socket
