"""Recognises audio that was ingested under a format 1 key, which hashes the whole file."""

from collections.abc import Callable
from pathlib import Path

from roomtone_device.ingest.file_cache import FileCache, FileCacheEntry
from roomtone_device.ingest.identity import (
    ContentIdentity,
    compute_format_1_key,
    is_retagged_version,
)

# Each byte of search costs two 4 kB hashes, so only a file's own earlier version gets a long one.
SAME_PATH_SEARCH_BYTES, _OTHER_PATH_SEARCH_BYTES = 1 << 16, 1 << 11
_MAX_TAG_BYTES, _MAX_INDEX_FRACTION = 1 << 16, 0.05
_MAX_CANDIDATES = 4
_MAX_OGG_SIZE_CHANGE, _OGG_TAG_BYTES = 0.01, 1 << 11


def find_format_1_original(
    cache: FileCache, path: Path, extent: range, on_wait: Callable[[], None]
) -> ContentIdentity | None:
    """Return the cached format 1 identity that has the audio in `extent` of `path`, if any."""
    size = path.stat().st_size
    if cache.list_format_1_originals(size, size, 1) and (
        original := cache.get_original(compute_format_1_key(path, on_wait))
    ):
        return original.content
    max_size = round(len(extent) * (1 + _MAX_INDEX_FRACTION)) + _MAX_TAG_BYTES
    candidates = [
        (original, _OTHER_PATH_SEARCH_BYTES)
        for original in cache.list_format_1_originals(len(extent), max_size, _MAX_CANDIDATES)
    ]
    previous = cache.get_entry(path)
    if previous and previous.content.is_format_1 and previous.upload.state != "failed":
        candidates.insert(0, (previous.content, SAME_PATH_SEARCH_BYTES))
    for candidate, max_search_bytes in candidates:
        on_wait()
        if is_retagged_version(path, extent, candidate, max_search_bytes):
            return candidate
    return None


def is_remuxed_ogg(path: Path, previous: FileCacheEntry) -> bool:
    """Return whether `path` is the format 1 Ogg file of `previous`, rewritten with other tags.

    Remuxing changes every page header, and so every probe. The evidence that remains is a name
    that gives the start, and nearly the same size.
    """
    if not previous.content.is_format_1 or previous.upload.start_from != "name":
        return False
    with path.open("rb") as file:
        is_ogg = file.read(4) == b"OggS"
    size_change = abs(path.stat().st_size - previous.content.size)
    return is_ogg and size_change < _MAX_OGG_SIZE_CHANGE * previous.content.size + _OGG_TAG_BYTES
