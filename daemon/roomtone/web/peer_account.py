"""Identifies the local account at the other end of a TCP connection, and checks its access."""

import os
import pwd
import stat
import struct
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path

type SocketAddress = tuple[str, int]

_SOCKET_TABLE_DIRECTORY = Path("/proc/net")
_SHARED_DIRECTORY_MODE = stat.S_ISGID | stat.S_IRGRP | stat.S_IXGRP


def find_peer_uid(peer: SocketAddress, server: SocketAddress) -> int | None:
    """Return the UID that owns the socket connected from `peer` to `server`.

    Return None if that socket is on another machine or has been closed.
    """
    expected_endpoints = [(ip_address(host), port) for host, port in (peer, server)]
    for table_path in sorted(_SOCKET_TABLE_DIRECTORY.glob("tcp*")):
        for line in table_path.read_text().splitlines()[1:]:
            _, local, remote, _, _, _, _, uid, _, inode, *_ = line.split()
            # A closed socket has inode 0, and the kernel may list it under UID 0.
            if inode != "0" and list(map(_parse_endpoint, (local, remote))) == expected_endpoints:
                return int(uid)
    return None


def has_directory_access(uid: int, directory: Path) -> bool:
    """Return whether `uid` may read the files that roomtone creates in the data `directory`."""
    if uid in (0, os.geteuid()):
        return True
    status = directory.stat()
    if uid == status.st_uid:
        return True
    try:
        account = pwd.getpwuid(uid)
    except KeyError:
        return False
    is_shared = status.st_mode & _SHARED_DIRECTORY_MODE == _SHARED_DIRECTORY_MODE
    return is_shared and status.st_gid in os.getgrouplist(account.pw_name, account.pw_gid)


def _parse_endpoint(text: str) -> tuple[IPv4Address | IPv6Address, int]:
    """Parse hexadecimal `ADDRESS:PORT`, whose address is 32-bit words in host byte order."""
    address_hex, port_hex = text.split(":")
    words = struct.iter_unpack(">I", bytes.fromhex(address_hex))
    address = ip_address(b"".join(struct.pack("=I", *word) for word in words))
    return getattr(address, "ipv4_mapped", None) or address, int(port_hex, 16)
