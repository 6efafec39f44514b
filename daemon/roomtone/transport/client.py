"""Opens a sender to `detect`, over the data directory's IPC socket or over TCP."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from roomtone.common.context import AppContext
from roomtone.common.disk_reserve import allocate_reserve
from roomtone.transport.forgotten_frames import ForgottenFrameFilter
from roomtone_device.system.files import acquire_lock
from roomtone_device.transport.connection import ServerAddress
from roomtone_device.transport.sender import Sender

log = logging.getLogger(__name__)


def get_server_address(context: AppContext) -> ServerAddress:
    if context.config.link.server:
        return ServerAddress(context.config.link.server, Path(context.config.link.key))
    return ServerAddress(context.data_directory.get_socket_address("frames"))


@contextmanager
def open_sender(context: AppContext, name: str) -> Iterator[Sender]:
    """Open the sender of the spool `name`, waiting for any other process that is using it."""
    context.data_directory.create()
    allocate_reserve(context.data_directory)
    address, frame_filter = get_server_address(context), ForgottenFrameFilter(context)
    log.debug("Sending frames to %s.", context.config.link.server or "the local `detect` service")
    with (
        acquire_lock(context.data_directory.get_lock_path(f"{name}-spool")),
        Sender(
            context.data_directory.spool_directory / name, address, frame_filter.filter_messages
        ) as sender,
    ):
        yield sender
