"""The C library, for system calls that the standard library does not wrap."""

from functools import cache
lazy import ctypes


@cache
def load_libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)
