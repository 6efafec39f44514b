"""Checks that a file still has the audio that was ingested from it."""

from functools import lru_cache
from pathlib import Path

from roomtone_device.ingest.file_cache import FileCacheEntry
from roomtone_device.ingest.format_1_keys import SAME_PATH_SEARCH_BYTES
from roomtone_device.ingest.identity import (
    AUDIO_KEY_PREFIX,
    ContentIdentity,
    compute_format_1_key,
    compute_identity,
    find_audio_extent,
    is_extension_of,
    is_retagged_version,
)
from roomtone_device.ingest.scanner import get_stat_signature


def has_recording_audio(path: Path, recording: str, entry: FileCacheEntry | None) -> bool:
    """Return whether `path` has the audio of the key `recording`. `entry` is its cache entry."""
    signature = get_stat_signature(str(path))
    content = entry.content if entry and entry.content.recording == recording else None
    try:
        if not path.is_file():
            return False
        if entry and entry.signature.startswith(f"{signature} "):
            return content is not None
        return bool(content and _is_later_version(path, content)) or recording == _compute_key(
            path, signature, recording.startswith(AUDIO_KEY_PREFIX)
        )
    except OSError:
        return False


def _is_later_version(path: Path, content: ContentIdentity) -> bool:
    """Detect the changes that alter a key but keep the audio at its offsets."""
    extent = find_audio_extent(path)
    if content.is_format_1 and is_retagged_version(path, extent, content, SAME_PATH_SEARCH_BYTES):
        return True
    return (
        bool(content.probes)
        and len(extent) > content.size
        and is_extension_of(path, extent, content)
    )


@lru_cache(256)
def _compute_key(path: Path, signature: str, is_audio_key: bool) -> str:
    """Hash `path`. `signature` only invalidates the cached result."""
    if is_audio_key:
        return compute_identity(path, find_audio_extent(path), lambda: None).recording
    return compute_format_1_key(path, lambda: None)
