"""A minimal PNG encoder, so that the web UI does not depend on an imaging library."""

import struct
import zlib

import numpy as np
from numpy.typing import NDArray

_SIGNATURE = b"\x89PNG\r\n\x1a\n"


def encode_png(pixels: NDArray[np.uint8]) -> bytes:
    """Encode RGBA `pixels` of shape (height, width, 4)."""
    height, width, _ = pixels.shape
    header = struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0)  # 8-bit RGBA, not interlaced.
    scanlines = b"".join(b"\0" + row.tobytes() for row in pixels)  # Filter type 0: none.
    return (
        _SIGNATURE
        + _encode_chunk(b"IHDR", header)
        + _encode_chunk(b"IDAT", zlib.compress(scanlines, 1))
        + _encode_chunk(b"IEND", b"")
    )


def _encode_chunk(chunk_type: bytes, data: bytes) -> bytes:
    body = chunk_type + data
    return struct.pack(">I", len(data)) + body + struct.pack(">I", zlib.crc32(body))
