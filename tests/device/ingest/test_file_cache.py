import os
from contextlib import closing

from roomtone_device.ingest.file_cache import FileCache, FileCacheEntry
from roomtone_device.ingest.identity import ContentIdentity
from roomtone_device.protocol.messages import (
    UploadStatusMessage,
)
from tests.support.audio_files import write_test_file


def test_corrupt_database_is_recreated(tmp_path):
    with closing(FileCache(write_test_file(tmp_path / "uploads.db", b"junk" * 2000))) as cache:
        assert cache.list_failed_paths() == []


def test_entry_with_non_utf8_root_round_trips(tmp_path):
    upload = UploadStatusMessage("pocket", "abc", "a.wav", "done")
    content = ContentIdentity("abc", 9, [(1, 2, "digest")])
    entry = FileCacheEntry(upload, content, "signature", os.fsdecode(b"/caf\xe9"), "", "", ["old"])
    with closing(FileCache(tmp_path / "uploads.db")) as cache:
        cache.save_entry(tmp_path / "a.wav", entry)
        assert cache.get_entry(tmp_path / "a.wav") == cache.get_original("abc") == entry
