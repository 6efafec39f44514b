"""Measures the ID3 and APE tags that surround MP3, AAC and similar streams."""

import re
from typing import BinaryIO

from roomtone_device.audio.formats.byte_ranges import get_file_size, read_at

_ID3V1_BYTES, _APE_FOOTER_BYTES = 128, 32


def get_id3_length(header: bytes) -> int:
    """Return the total length of the ID3v2 tag with this 10-byte `header`, or 0 if it is none."""
    if not re.fullmatch(rb"ID3[\2-\4]\0.[\0-\x7f]{4}", header, re.DOTALL):
        return 0
    return 10 + sum(byte << 7 * index for index, byte in enumerate(reversed(header[6:])))


def find_untagged_range(file: BinaryIO) -> range:
    """Return the bytes of `file` between its leading and trailing tags."""
    start, end = 0, get_file_size(file)
    while length := get_id3_length(header := read_at(file, start, 10)):
        start += length + 10 * bool(header[5] & 0x10)  # The flag announces a footer.
    while end - start > _ID3V1_BYTES and (
        length := _get_trailing_tag_length(read_at(file, end - _ID3V1_BYTES, _ID3V1_BYTES))
    ):
        end -= length
    return range(start, end)


def _get_trailing_tag_length(tail: bytes) -> int:
    if (footer := tail[-_APE_FOOTER_BYTES:]).startswith(b"APETAGEX"):
        has_header = bool(footer[23] & 0x80)
        return int.from_bytes(footer[12:16], "little") + _APE_FOOTER_BYTES * has_header
    if tail[-10:-7] == b"3DI" and (length := get_id3_length(b"ID3" + tail[-7:])):
        return length + 10
    return _ID3V1_BYTES if tail.startswith(b"TAG") else 0
