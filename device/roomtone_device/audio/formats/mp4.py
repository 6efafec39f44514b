"""Reads the sample table of a long M4A file in constant memory.

FFmpeg would load the whole table, at 11 MB per hour of audio. The table is therefore masked, so
that FFmpeg reads only the tags and codec parameters, and is read here incrementally.
"""

import struct
from collections.abc import Iterator
from itertools import chain, islice, pairwise, repeat
from typing import BinaryIO, NamedTuple

from roomtone_device.audio.formats.byte_ranges import FileSlice, get_file_size, read_at
from roomtone_device.audio.formats.riff import MAX_CHUNKS, Chunk

LARGE_TABLE_BYTES = 1 << 19  # Size of the stsz box: about 50 minutes of audio.
_MAX_PACKET_BYTES = 1 << 20
_ROWS_PER_READ = 4096


class SampleTable(NamedTuple):
    """The sample table boxes of an audio track (ISO/IEC 14496-12, sections 8.6 and 8.7)."""

    file: BinaryIO
    durations: Chunk
    groups: Chunk
    sizes: Chunk
    offsets: Chunk

    def iterate_packets(self) -> Iterator[tuple[int, int, int]]:
        """Yield each packet's byte offset, size and timestamp."""
        sizes = self._iterate_rows(self.sizes, ">I", header_size=12)
        durations = chain.from_iterable(
            repeat(duration, count) for count, duration in self._iterate_rows(self.durations, ">II")
        )
        offsets = self._iterate_rows(self.offsets, ">Q" if self.offsets.name == b"co64" else ">I")
        pts = 0
        for (offset,), count in zip(offsets, self._iterate_group_lengths(), strict=False):
            for (size,), duration in zip(islice(sizes, count), durations, strict=False):
                if 0 < size <= _MAX_PACKET_BYTES and offset < 1 << 62:
                    yield offset, size, pts
                offset, pts = offset + size, pts + duration

    def get_duration_ticks(self) -> int:
        return sum(
            count * duration for count, duration in self._iterate_rows(self.durations, ">II")
        )

    def open_masked_file(self) -> FileSlice:
        """Return a view of the file in which these boxes have the type `free`."""
        tables = (self.durations, self.groups, self.sizes, self.offsets)
        patches = {table.offset - 4: b"free" for table in tables}
        return FileSlice(self.file, range(get_file_size(self.file)), patches)

    def _iterate_group_lengths(self) -> Iterator[int]:
        """Yield the packet count of each group (MP4 chunk). A row applies until the next row."""
        rows = chain(self._iterate_rows(self.groups, ">III"), [(1 << 32, 0, 0)])
        for (first_group, length, _), (next_group, _, _) in pairwise(rows):
            yield from repeat(length, next_group - first_group)

    def _iterate_rows(
        self, table: Chunk, row_format: str, header_size: int = 8
    ) -> Iterator[tuple[int, ...]]:
        row_size = struct.calcsize(row_format)
        for offset in range(table.offset + header_size, table.end, row_size * _ROWS_PER_READ):
            block = read_at(self.file, offset, min(row_size * _ROWS_PER_READ, table.end - offset))
            yield from struct.iter_unpack(row_format, block[: len(block) // row_size * row_size])


def find_large_sample_table(file: BinaryIO) -> SampleTable | None:
    """Return the audio track's table, if `file` is an MP4 with one such track and a large table."""
    if read_at(file, 4, 4) != b"ftyp":
        return None
    root = Chunk(b"", 0, get_file_size(file))
    tracks = [
        media
        for media in _find_boxes(file, root, b"moov", b"trak", b"mdia")
        if any(box.read(file, 12)[8:] == b"soun" for box in _find_boxes(file, media, b"hdlr"))
    ]
    if len(tracks) != 1:
        return None
    parents = _find_boxes(file, tracks[0], b"minf", b"stbl")
    tables = {box.name: box for parent in parents for box in _iterate_boxes(file, parent)}
    offsets = tables.get(b"stco") or tables.get(b"co64")
    if not offsets or not tables.keys() >= {b"stts", b"stsc", b"stsz"}:
        return None
    sample_table = SampleTable(file, tables[b"stts"], tables[b"stsc"], tables[b"stsz"], offsets)
    return sample_table if sample_table.sizes.size > LARGE_TABLE_BYTES else None


def _find_boxes(file: BinaryIO, parent: Chunk, *names: bytes) -> Iterator[Chunk]:
    for box in _iterate_boxes(file, parent):
        if box.name == names[0]:
            yield from _find_boxes(file, box, *names[1:]) if names[1:] else [box]


def _iterate_boxes(file: BinaryIO, parent: Chunk) -> Iterator[Chunk]:
    offset = parent.offset
    for _ in range(MAX_CHUNKS):
        size, name, extended_size = struct.unpack(
            ">I4sQ", read_at(file, offset, 16).ljust(16, b"\0")
        )
        header_size, size = (16, extended_size) if size == 1 else (8, size)
        if size < header_size or offset + size > parent.end:
            return
        yield Chunk(name, offset + header_size, size - header_size)
        offset += size
