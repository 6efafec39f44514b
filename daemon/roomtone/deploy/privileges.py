"""Temporarily dropping root privileges."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def drop_privileges_to_owner(directory: Path) -> Iterator[None]:
    """Run with the owner and group of `directory`, and a umask derived from its mode.

    New files then match `directory`, and a symlink in it is not followed with root's permissions.
    """
    stat = directory.stat()
    previous_umask = os.umask(~stat.st_mode & 0o777)
    os.setgroups([])
    os.setegid(stat.st_gid)
    os.seteuid(stat.st_uid)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(0)
        os.umask(previous_umask)
