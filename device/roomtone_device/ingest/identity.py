"""Identifies a file by its encoded audio, and detects whether it extends an earlier version."""

import hashlib
import os
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO

import msgspec

from roomtone_device.audio.formats.byte_ranges import get_file_size, read_at
from roomtone_device.audio.formats.payload import iterate_payload_ranges

AUDIO_KEY_PREFIX = "a-"
"""Marks a key that hashes the audio alone. The keys of format 1 hash the whole file."""

_BLOCK_BYTES = 1 << 20
_PROBE_COUNT, _PROBE_BYTES = 15, 4096
_MIN_COMPRESSED_BYTES = 200

Probes = list[tuple[int, int, str]]
"""The offset, length and digest of several byte ranges of a file."""


class ContentIdentity(msgspec.Struct, frozen=True, array_like=True):
    """Stored in uploads.db as an array, so the field order is part of the format.

    `size` and the offsets in `probes` count from the first byte of audio if the key has
    `AUDIO_KEY_PREFIX`, and otherwise from the start of the file.
    """

    recording: str
    size: int
    probes: Probes

    @property
    def is_format_1(self) -> bool:
        return not self.recording.startswith(AUDIO_KEY_PREFIX)


def find_audio_extent(path: Path) -> range:
    """Return the bytes of `path` from the start of its audio to the end, or all if it has none."""
    with path.open("rb", buffering=0) as file:
        ranges = filter(None, iterate_payload_ranges(file))
        if not (first := next(ranges, None)):
            return range(get_file_size(file))
        return range(first.start, max((later.stop for later in ranges), default=first.stop))


def compute_identity(path: Path, extent: range, on_wait: Callable[[], None]) -> ContentIdentity:
    """Hash the audio of `path`. `extent` is the result of `find_audio_extent`."""
    with path.open("rb", buffering=0) as file:
        if not (digest := _hash_ranges(file, iterate_payload_ranges(file), on_wait)):
            return make_placeholder_identity(path)
        return ContentIdentity(
            AUDIO_KEY_PREFIX + digest, len(extent), _compute_probes(file, extent)
        )


def compute_format_1_key(path: Path, on_wait: Callable[[], None]) -> str:
    with path.open("rb", buffering=0) as file:
        return _hash_ranges(file, [range(get_file_size(file))], on_wait)


def make_placeholder_identity(path: Path) -> ContentIdentity:
    """Return an identity derived from `path`, so that empty or unreadable files are distinct."""
    return ContentIdentity(hashlib.sha256(bytes(path)).hexdigest()[:32], 0, [])


def is_extension_of(path: Path, extent: range, previous: ContentIdentity) -> bool:
    """Return whether `path` is `previous` with data appended, and not a new file of that name."""
    with path.open("rb") as file:
        extent = range(get_file_size(file)) if previous.is_format_1 else extent
        return len(extent) >= previous.size and _has_probes(file, previous.probes, extent.start)


def is_retagged_version(
    path: Path, extent: range, original: ContentIdentity, max_search_bytes: int
) -> bool:
    """Return whether the audio of `path` is that of the format 1 file `original`.

    Format 1 did not store where the audio began, so try each offset that leaves at most
    `max_search_bytes` of tags before it or after it.
    """
    tag_bytes = original.size - len(extent)
    offsets = range(min(tag_bytes, max_search_bytes) + 1)
    # Audio that ends before the last probe was truncated, and fails that probe.
    with path.open("rb") as file:
        return any(
            _has_probes(file, original.probes, extent.start - old_start)
            for offset in offsets
            for old_start in (offset, tag_bytes - offset)
        )


def _has_probes(file: BinaryIO, probes: Probes, shift: int) -> bool:
    """Return whether all `probes` match, and at least one on audio that is not digital silence."""
    has_evidence = False
    for offset, length, digest in probes:
        sample = read_at(file, offset + shift, length) if offset + shift >= 0 else b""
        if _compute_probe_digest(sample) != digest:
            return False
        has_evidence = has_evidence or not _is_digital_silence(sample)
    return has_evidence


def _is_digital_silence(sample: bytes) -> bool:
    """Return whether `sample` only repeats a value or a codec's empty frame, as any file may."""
    return len(zlib.compress(sample)) < min(_MIN_COMPRESSED_BYTES, len(sample) / 2)


def _hash_ranges(file: BinaryIO, ranges: Iterable[range], on_wait: Callable[[], None]) -> str:
    """Return the digest of the bytes in `ranges`, or "" if there are none."""
    digest, buffer, has_bytes = hashlib.sha256(), memoryview(bytearray(_BLOCK_BYTES)), False
    for byte_range in ranges:
        for offset in byte_range[::_BLOCK_BYTES]:
            block = buffer[: byte_range.stop - offset]
            digest.update(block[: os.preadv(file.fileno(), [block], offset)])
            has_bytes = True
            on_wait()
    return digest.hexdigest()[:32] if has_bytes else ""


def _compute_probes(file: BinaryIO, extent: range) -> Probes:
    """Hash evenly spaced ranges of `extent`, avoiding both ends, which an append may rewrite."""
    extent = _trim_trailing_zeros(file, extent)
    step = len(extent) // (_PROBE_COUNT + 1)
    offsets = [
        index * step
        for index in range(1, _PROBE_COUNT)
        if index * step >= min(len(extent) // 2, _PROBE_BYTES)
    ]
    samples = {
        offset: read_at(file, extent.start + offset, min(step, _PROBE_BYTES)) for offset in offsets
    }
    # A copy may fill a preallocated file out of order.
    samples = {offset: sample.rstrip(b"\0") for offset, sample in samples.items()}
    return [
        (offset, len(sample), _compute_probe_digest(sample))
        for offset, sample in samples.items()
        if sample
    ]


def _trim_trailing_zeros(file: BinaryIO, extent: range) -> range:
    """Return `extent` without the space that a recorder or a copy has preallocated."""
    for offset in reversed(extent[::_BLOCK_BYTES]):
        if block := read_at(file, offset, min(_BLOCK_BYTES, extent.stop - offset)).rstrip(b"\0"):
            return range(extent.start, offset + len(block))
    return extent


def _compute_probe_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
