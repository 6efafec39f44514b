"""Backups, and recovery from a corrupt database."""

import random
import sqlite3
import threading
from contextlib import closing

import pytest

from roomtone.common.data_directory import DataDirectory
from roomtone.operations.recovery import quarantine_database, salvage_database
from roomtone.pipeline.writer import open_writer
from tests.support.commands import run_json, run_roomtone, run_service_process, wait_until
from tests.support.diaries import (
    count_frames,
    get_boundary_minutes,
    make_context,
    make_features,
    make_frame_messages,
    query_rows,
    store_messages,
)
from tests.support.in_process import invoke_roomtone

FRAMES = make_frame_messages(make_features(("Home", 100), ("Bus", 100), ("Park", 100)))
PAGE_BYTES = 4096
FORMAT_1_QUERIES = (
    "SELECT * FROM frames ORDER BY recording_id, offset",
    "SELECT key, origin, source FROM recordings ORDER BY id",
    "SELECT name FROM places WHERE name IS NOT NULL ORDER BY id",
    "SELECT value FROM settings WHERE name = 'penalty'",
)


def test_backup_during_writes_is_consistent(data, tmp_path):
    store_messages(data, FRAMES[:120])
    writer_thread = threading.Thread(
        target=store_messages, args=(data, *([frame] for frame in FRAMES[120:]))
    )
    writer_thread.start()
    (tmp_path / "copy").mkdir()
    run_roomtone("backup", copy := tmp_path / "copy/diary.db")
    writer_thread.join()
    assert copy.stat().st_mode & 0o077 == 0
    assert run_json("status", "--data", copy.parent)["frames"] == count_frames(copy.parent) >= 120
    assert get_boundary_minutes(copy.parent)[0] == pytest.approx(100, abs=0.1)
    assert "exists already" in run_roomtone("backup", copy, exit_code=1).stderr


@pytest.mark.parametrize("corrupt_part", ["a page of frames", "the header", "the tail"])
def test_corrupt_database_is_kept_reported_and_salvaged(corrupt_part, data):
    store_messages(data, FRAMES)
    run_roomtone("name", "1", "Home")
    content = bytearray((data / "diary.db").read_bytes())
    if corrupt_part == "the tail":
        del content[-10 * PAGE_BYTES :]
    else:
        offset = (
            0 if corrupt_part == "the header" else len(content) // PAGE_BYTES * 2 // 3 * PAGE_BYTES
        )
        content[offset : offset + PAGE_BYTES] = random.Random(0).randbytes(PAGE_BYTES)
    (data / "diary.db").write_bytes(content)

    with run_service_process("detect"):
        wait_until((data / "run/events.sock").exists)
    (corrupt_path,) = data.glob("diary-damaged-*.db")
    assert corrupt_path.read_bytes() == content
    assert str(corrupt_path) in run_json("status", exit_code=1)["problems"][0]
    assert query_rows(data, "PRAGMA integrity_check") == [("ok",)]
    if corrupt_part != "the header":
        assert count_frames(data) >= 270
        assert get_boundary_minutes(data) == pytest.approx([100, 200], abs=2)
        assert run_json("episodes")[0]["place"] == "Home"
    store_messages(data, FRAMES)
    assert count_frames(data) == 300


def test_doctor_finds_corrupt_old_frames_and_restart_repairs_them(data):
    store_messages(data, make_frame_messages(make_features(("Home", 11_000))))
    with (data / "diary.db").open("r+b") as file:
        file.seek(200 * PAGE_BYTES)
        file.write(bytes(PAGE_BYTES))
    findings = {
        finding["check"]: finding for finding in run_json("doctor", "--no-mic", exit_code=1)
    }
    assert "Restart the detector" in findings["diary"]["detail"]
    with run_service_process("detect"):
        wait_until((data / "run/events.sock").exists)
    assert query_rows(data, "PRAGMA integrity_check") == [("ok",)]
    assert 10_990 < count_frames(data) < 11_000


def salvage_intact_database(data):
    DataDirectory(data).create()
    corrupt_path = quarantine_database(DataDirectory(data))
    with open_writer(make_context(data)) as writer:
        salvage_database(corrupt_path, writer)


def test_salvage_reproduces_every_table(data):
    """This fails if a derived table lacks the marker that storage/salvage.py looks for."""
    store_messages(data, FRAMES[:150])
    invoke_roomtone("name", "1", "Home")
    invoke_roomtone("redetect", "--penalty", "2")

    def read_contents():
        tables = query_rows(data, "SELECT name FROM sqlite_schema WHERE type = 'table'")
        counts = {name: query_rows(data, f"SELECT count(*) FROM {name}") for (name,) in tables}
        return counts, query_rows(data, "SELECT * FROM settings WHERE name != 'revision'")

    counts, settings = read_contents()
    salvage_intact_database(data)
    new_counts, new_settings = read_contents()
    assert ("penalty", 2) in settings and set(settings) <= set(new_settings)
    ignored = {"settings": 0, "places": 0}  # Unnamed places are discovered again.
    assert new_counts | ignored == counts | ignored


def test_salvage_reads_format_1(format_1_data):
    with closing(sqlite3.connect(format_1_data / "diary.db")) as db:
        expected = [db.execute(sql).fetchall() for sql in FORMAT_1_QUERIES]
    salvage_intact_database(format_1_data)
    assert [query_rows(format_1_data, sql) for sql in FORMAT_1_QUERIES] == expected
    assert all(expected)
