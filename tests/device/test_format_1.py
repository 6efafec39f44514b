"""The device's state files of format 1 load with every stored key."""

import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

from roomtone_device.capture.state import load_state, save_state
from roomtone_device.ingest.file_cache import FileCache


def test_capture_state_round_trips_under_its_stored_keys(format_1_data, tmp_path):
    stored_path, copy_path = format_1_data / "capture.json", tmp_path / "copy.json"
    save_state(copy_path, load_state(stored_path))
    stored, copy = (json.loads(path.read_bytes()) for path in (stored_path, copy_path))
    assert stored.pop("timebase").items() <= copy["timebase"].items()
    assert stored.items() <= copy.items()


def test_file_cache_lists_its_files(format_1_data):
    with closing(FileCache(format_1_data / "uploads.db")) as cache:
        [failed_path] = cache.list_failed_paths()
        assert "not audio" in cache.get_entry(failed_path).damage
        entry = cache.get_entry(failed_path.with_name("20260301_180000.wav"))
        assert (entry.upload.start, entry.content.size) == (1_772_388_000, 64_044)
        assert cache.is_unchanged(entry.upload.path, entry.signature)


def test_file_cache_entries_round_trip_under_their_stored_keys(format_1_data):
    query = "SELECT path, entry FROM files ORDER BY path"
    cache_path = format_1_data / "uploads.db"
    with (
        closing(FileCache(cache_path)) as cache,
        closing(sqlite3.connect(cache_path)) as connection,
    ):
        stored = {path: json.loads(entry) for path, entry in connection.execute(query)}
        for path in (Path(os.fsdecode(path)) for path in stored):
            cache.save_entry(path, cache.get_entry(path))
        rewritten = {path: json.loads(entry) for path, entry in connection.execute(query)}
    assert stored and rewritten == stored
