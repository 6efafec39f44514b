"""Parses the chunks of a WAV file, including those that FFmpeg does not expose."""

import re
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from roomtone_device.audio.formats.byte_ranges import (
    FileSlice,
    find_end_of_nonzero_bytes,
    get_file_size,
    read_at,
)

MAX_CHUNKS = 200
_LENGTH_MODULUS = 1 << 32
_CHUNK_NAME_PATTERN = re.compile(rb"[A-Za-z_][ -~]{3}")
# Up to this many bytes after the last chunk are a trailer, such as an ID3v1 tag, and not samples.
_MAX_TRAILER_BYTES = 512


class Chunk(NamedTuple):
    name: bytes
    offset: int
    """The offset of the content, after the chunk header."""
    size: int
    """The declared size, which may extend past the end of the file."""

    @property
    def end(self) -> int:
        return self.offset + self.size

    def read(self, file: BinaryIO, max_bytes: int) -> bytes:
        return read_at(file, self.offset, min(self.size, max_bytes))


def iterate_chunks(file: BinaryIO) -> Iterator[Chunk]:
    """Yield the chunks up to the first invalid one. Yield nothing if `file` is not a WAV file."""
    header = read_at(file, 0, 36)
    if header[:4] not in (b"RIFF", b"RF64", b"BW64") or header[8:12] != b"WAVE":
        return
    file_size, offset = get_file_size(file), 12
    for _ in range(MAX_CHUNKS):
        if offset + 8 > file_size:
            return
        name, size = struct.unpack("<4sI", read_at(file, offset, 8).ljust(8))
        if name == b"data" and header[12:16] == b"ds64":
            size = min(int.from_bytes(header[28:36], "little"), 1 << 62)  # Keeps offsets in int64.
        elif name == b"data" and 0 < size < _LENGTH_MODULUS - 1:  # The length may have wrapped.
            size += max(0, file_size - offset - 8 - size) // _LENGTH_MODULUS * _LENGTH_MODULUS
        chunk = Chunk(name, offset + 8, size)
        if not _CHUNK_NAME_PATTERN.fullmatch(name) or (name != b"data" and chunk.end > file_size):
            return
        yield chunk
        # An odd-sized chunk should have a pad byte, but some pocket recorders omit it.
        offset = chunk.end + (size % 2 == 1 and read_at(file, chunk.end, 1) == b"\0")


class WaveInfo(NamedTuple):
    is_pcm: bool
    """Whether samples are coded independently, so that decoding cannot fail."""
    data_chunk: Chunk
    sample_range: range
    """The bytes that hold samples, whatever the header declares."""
    content_size: int
    """The size of the file without the space that the pocket recorder preallocated."""
    has_stale_length: bool
    """Samples continue past the declared length, as after a power failure."""
    has_wrapped_length: bool
    """The length exceeds the 32 bits of its field."""
    is_truncated: bool
    """The file ends before the declared length."""

    @property
    def has_wrong_length(self) -> bool:
        return self.has_stale_length or self.has_wrapped_length

    def open_repaired_file(self, file: BinaryIO) -> FileSlice:
        """Return a view of `file` in which FFmpeg cannot parse zeros as millions of chunks."""
        unknown_length = (
            {self.data_chunk.offset - 4: b"\xff" * 4} if self.has_wrong_length else None
        )
        return FileSlice(file, range(self.content_size), unknown_length)


def inspect_wave(file: BinaryIO) -> WaveInfo | None:
    chunks = list(iterate_chunks(file))
    chunks_by_name = {chunk.name: chunk for chunk in reversed(chunks)}
    if b"fmt " not in chunks_by_name or b"data" not in chunks_by_name:
        return None
    data_chunk, format_fields = chunks_by_name[b"data"], chunks_by_name[b"fmt "].read(file, 14)
    file_size, block_size = get_file_size(file), int.from_bytes(format_fields[12:], "little") or 1
    content_size = find_end_of_nonzero_bytes(file, chunks[-1].end)
    has_stale_length = (
        chunks[-1] == data_chunk
        and content_size - data_chunk.end > _MAX_TRAILER_BYTES
        and not read_at(file, data_chunk.end, 4).lstrip(b"\0").startswith(b"ID3")
    )
    has_wrapped_length = data_chunk.size >= _LENGTH_MODULUS and read_at(file, 0, 4) == b"RIFF"
    if has_stale_length:  # The last block of samples may end in zero bytes.
        content_size += (data_chunk.offset - content_size) % block_size
    else:  # With a wrapped length, FFmpeg reads all that follows as samples.
        content_size = (data_chunk if has_wrapped_length else chunks[-1]).end
    content_size = min(content_size, file_size)
    return WaveInfo(
        is_pcm=int.from_bytes(format_fields[:2], "little") in (1, 3, 6, 7, 0xFFFE),
        data_chunk=data_chunk,
        sample_range=range(
            data_chunk.offset, content_size if has_stale_length else min(data_chunk.end, file_size)
        ),
        content_size=content_size,
        has_stale_length=has_stale_length,
        has_wrapped_length=has_wrapped_length,
        is_truncated=data_chunk.end > file_size,
    )
