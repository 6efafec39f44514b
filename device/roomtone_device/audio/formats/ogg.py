"""Parses the pages of an Ogg file (RFC 3533)."""

from collections.abc import Iterator
from itertools import pairwise
from typing import BinaryIO

from roomtone_device.audio.formats.byte_ranges import get_file_size, read_at

_HEADER_BYTES, _MAX_SEGMENTS = 27, 255
_FIRST_PAGE_PREFIX = b"OggS\0\2" + bytes(8)  # Version 0, the first-page flag, granule position 0.
_SCAN_BYTES = 1 << 20
_MAX_FIRST_PAGE_BYTES = 256  # First pages closer than this are multiplexed, not chained.


def iterate_audio_payloads(file: BinaryIO) -> Iterator[range]:
    """Yield the payload of each page after the codec headers, then any bytes that are no page."""
    offset, is_audio = 0, False
    while (header := read_at(file, offset, _HEADER_BYTES + _MAX_SEGMENTS))[:4] == b"OggS":
        if len(header) < _HEADER_BYTES:
            break
        start = offset + _HEADER_BYTES + header[26]
        offset = start + sum(header[_HEADER_BYTES : _HEADER_BYTES + header[26]])
        granule_position = int.from_bytes(header[6:14], "little", signed=True)
        is_audio = granule_position > 0 or (is_audio and not header.startswith(_FIRST_PAGE_PREFIX))
        if is_audio:
            yield range(start, offset)
    yield range(offset, get_file_size(file))


def find_links(file: BinaryIO) -> list[range]:
    """Return the byte range of each link: a chained file is several Ogg files concatenated."""
    size, first_pages = get_file_size(file), [0]
    for offset in range(0, size, _SCAN_BYTES):
        block, index = read_at(file, offset, _SCAN_BYTES + len(_FIRST_PAGE_PREFIX) - 1), -1
        while (index := block.find(_FIRST_PAGE_PREFIX, index + 1)) >= 0:
            first_pages.append(offset + index)
    starts = [
        page for before, page in pairwise(first_pages) if page - before > _MAX_FIRST_PAGE_BYTES
    ]
    return [range(start, end) for start, end in pairwise([0, *starts, size])]
