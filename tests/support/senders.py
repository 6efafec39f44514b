"""Sending frames to a `detect` process over the data directory's IPC socket."""

from roomtone.common.data_directory import DataDirectory
from roomtone_device.transport.connection import ServerAddress
from roomtone_device.transport.sender import Sender


def create_local_address(data_path):
    """Create the data directory at `data_path`, and return the address of its frame socket."""
    data_directory = DataDirectory(data_path)
    data_directory.create()
    return ServerAddress(data_directory.get_socket_address("frames"))


def open_local_sender(data_path):
    return Sender(data_path / "spool/capture", create_local_address(data_path))
