"""Locates the encoded audio in a file, as opposed to the tags and indexes that editors rewrite."""

import re
from collections.abc import Callable, Iterator
from typing import BinaryIO

from roomtone_device.audio.formats.byte_ranges import get_file_size, read_at
from roomtone_device.audio.formats.id3 import find_untagged_range
from roomtone_device.audio.formats.mp3_headers import RATES_BY_HEADER, get_info_frame_length
from roomtone_device.audio.formats.ogg import iterate_audio_payloads
from roomtone_device.audio.formats.riff import MAX_CHUNKS, inspect_wave

type _ElementParser = Callable[[bytes], tuple[bool, int, int]]
"""Takes an element's first bytes. Returns whether it is audio, its header size and total size."""

_ASF_HEADER, _ASF_DATA = bytes.fromhex("3026b2758e66cf11"), bytes.fromhex("3626b2758e66cf11")
_EBML_HEADER, _EBML_SEGMENT, _EBML_CLUSTER = b"\x1aE\xdf\xa3", b"\x18S\x80g", b"\x1fC\xb6u"


def iterate_payload_ranges(file: BinaryIO) -> Iterator[range]:
    """Yield the byte ranges of the audio in order. Bytes that cannot be parsed count as audio."""
    header = read_at(file, 0, 12)
    if wave := inspect_wave(file):
        yield wave.sample_range
    elif header.startswith(b"OggS"):
        yield from iterate_audio_payloads(file)
    elif header[4:8] == b"ftyp":
        yield from _iterate_audio_elements(file, 0, _parse_mp4_box)
    elif header.startswith(b"FORM"):
        yield from _iterate_audio_elements(file, 12, _parse_aiff_chunk)
    elif header.startswith(b"caff"):
        yield from _iterate_audio_elements(file, 8, _parse_caf_chunk)
    elif header.startswith(_ASF_HEADER):
        yield from _iterate_audio_elements(file, 0, _parse_asf_object)
    elif header.startswith(_EBML_HEADER):
        yield from _iterate_audio_elements(file, 0, _parse_ebml_element)
    elif header.startswith(b".snd"):
        yield range(int.from_bytes(header[4:8]), get_file_size(file))
    else:
        untagged = find_untagged_range(file)
        yield range(_skip_stream_headers(file, untagged.start), untagged.stop)


def _skip_stream_headers(file: BinaryIO, offset: int) -> int:
    """Return the offset after the FLAC metadata blocks or the MP3 info frame at `offset`."""
    header = read_at(file, offset, 4)
    if sample_rate := RATES_BY_HEADER.get(header[:3]):
        return offset + get_info_frame_length(file, offset, sample_rate)
    if header == b"fLaC":
        offset += 4
        for _ in range(MAX_CHUNKS):
            block_header = read_at(file, offset, 4)
            offset += 4 + int.from_bytes(block_header[1:])
            if block_header >= b"\x80":  # The last block.
                break
    return offset


def _iterate_audio_elements(
    file: BinaryIO, offset: int, parse_element: _ElementParser
) -> Iterator[range]:
    file_size = get_file_size(file)
    while offset < file_size:
        is_audio, header_size, size = parse_element(read_at(file, offset, 24).ljust(24, b"\0"))
        if not header_size <= size <= file_size - offset:
            yield range(offset + header_size, file_size)
            return
        if is_audio:
            yield range(offset + header_size, offset + size)
        offset += size


def _parse_mp4_box(header: bytes) -> tuple[bool, int, int]:
    size, is_audio = int.from_bytes(header[:4]), header[4:8] == b"mdat"
    return (is_audio, 16, int.from_bytes(header[8:16])) if size == 1 else (is_audio, 8, size)


def _parse_aiff_chunk(header: bytes) -> tuple[bool, int, int]:
    size = int.from_bytes(header[4:8])
    return header[:4] == b"SSND", 8, 8 + size + size % 2 if _is_chunk_name(header[:4]) else 0


def _parse_caf_chunk(header: bytes) -> tuple[bool, int, int]:
    size = 12 + int.from_bytes(header[4:12]) if _is_chunk_name(header[:4]) else 0
    is_audio = header[:4] == b"data"
    return is_audio, 16 if is_audio else 12, size  # The audio follows a 4-byte edit count.


def _is_chunk_name(name: bytes) -> bool:
    return bool(re.fullmatch(rb"[ -~]{4}", name))


def _parse_asf_object(header: bytes) -> tuple[bool, int, int]:
    is_audio = header.startswith(_ASF_DATA)
    return is_audio, 50 if is_audio else 24, int.from_bytes(header[16:24], "little")


def _parse_ebml_element(header: bytes) -> tuple[bool, int, int]:
    # The ID and the size each have one byte for every leading zero bit, plus one.
    id_length = 9 - header[0].bit_length()
    size_length = 9 - header[id_length].bit_length()
    header_size = id_length + size_length
    size = int.from_bytes(header[id_length:header_size]) & ((1 << 7 * size_length) - 1)
    if header.startswith(_EBML_SEGMENT):
        return False, header_size, header_size  # Continue with its children.
    is_delimited = id_length <= 4 and size != (1 << 7 * size_length) - 1
    return header.startswith(_EBML_CLUSTER), header_size, header_size + size if is_delimited else 0
