"""`backup` and `restore`."""

import shutil
from copy import replace
from pathlib import Path

import pytest

from roomtone.common.data_directory import DataDirectory
from roomtone.common.service_locks import acquire_service_lock
from roomtone.operations import backup
from tests.support.archives import list_audio_minutes, write_audio_markers
from tests.support.diaries import (
    count_frames,
    make_features,
    make_frame_messages,
    make_upload_messages,
    store_messages,
)
from tests.support.in_process import invoke_json, invoke_roomtone

FRAMES = make_frame_messages(make_features(("Home", 20), ("Café", 20)), boot_id="b")
CAFE_SPAN = "2026-03-02 09:19", "2026-03-02 09:40"


@pytest.fixture
def drive(data, tmp_path, monkeypatch):
    """Return an empty backup directory, and fill the diary."""
    monkeypatch.chdir(tmp_path)
    store_messages(data, FRAMES)
    write_audio_markers(data, FRAMES)
    invoke_roomtone("name", "2", "Clinic")
    (tmp_path / "drive").mkdir()
    return tmp_path / "drive"


@pytest.mark.parametrize("target", ["drive/stick/", "drive/stick/.", "drive/stick/diary.db"])
def test_missing_directory_is_an_error(target, drive):
    assert "no directory drive/stick." in invoke_roomtone("backup", target, exit_code=1)
    assert list(drive.iterdir()) == []


def test_killed_backup_leaves_a_visible_file_that_the_next_removes(drive, monkeypatch):
    names = []
    with monkeypatch.context() as patch:
        patch.setattr(backup, "find_corruption", lambda path: names.append(path.name))
        invoke_roomtone("backup", drive / "first.db")
    assert not names[0].startswith(".")
    for name in (names[0], f"{names[0]}-journal", ".diary-20260302-090000.db.part"):
        (drive / name).write_text("part of a diary")
    invoke_roomtone("backup", drive / "second.db")
    assert sorted(path.name for path in drive.iterdir() if path.is_file()) == [
        "first.db",
        "second.db",
    ]


@pytest.mark.parametrize("name", ["", "copy.db"], ids=["directory", "file"])
def test_diary_moves_to_a_new_machine(name, drive, data, tmp_path):
    invoke_roomtone("keys", "belt")
    episodes = invoke_json("episodes")
    invoke_roomtone("backup", drive / name)
    shutil.rmtree(data)
    new = "--data", tmp_path / "new"
    assert "40 frames and 40 audio files" in invoke_roomtone("restore", drive / name, *new)
    assert invoke_json("episodes", *new) == episodes
    assert invoke_json("keys", *new) == [{"recorder": "belt"}]
    (episode,) = invoke_json("at", "2026-03-02 09:30", *new)
    assert Path(episode["audio"]).read_text() == "audio at 1800"
    assert {path.stat().st_mtime for path in new[1].rglob("*.opus")} == {
        f.origin + f.offset for f in FRAMES
    }


@pytest.mark.parametrize("method", ["command", "copy", "new machine"])
def test_restore_does_not_undo_forget(method, drive, data):
    invoke_roomtone("backup", old := drive / "old.db")
    invoke_roomtone("forget", *CAFE_SPAN, "--yes")
    if method == "copy":
        for path in data.glob("diary.db*"):
            path.unlink()
        shutil.copy(old, data / "diary.db")
        write_audio_markers(data, FRAMES)
    else:
        if method == "new machine":
            invoke_roomtone("backup", drive)
            assert list_audio_minutes(drive) == list(range(19))
            shutil.rmtree(data)
        invoke_roomtone("restore", old, "--yes")
    assert [place["place"] for place in invoke_json("places")] == ["place 1"]
    assert list_audio_minutes(data) == list(range(19))
    store_messages(data, [replace(frame, recording="copy") for frame in FRAMES[19:]])
    assert count_frames(data) == 19


def test_undated_file_stays_erased_after_restoring_a_backup_without_it(drive, data):
    invoke_roomtone("backup", drive)
    store_messages(data, messages := make_upload_messages(make_features(("Bus", 5)), "tape", None))
    invoke_roomtone("forget", "--file", "tape.wav", "--yes")
    invoke_roomtone("restore", drive, "--yes")
    store_messages(data, messages)
    assert count_frames(data) == 40


def test_restore_keeps_the_erasures_of_a_format_1_database(format_1_data, tmp_path):
    store_messages(other := tmp_path / "other", FRAMES)
    invoke_roomtone("backup", tmp_path / "other.db", "--data", other)
    invoke_roomtone("restore", tmp_path / "other.db", "--yes")
    (replaced_path,) = format_1_data.glob("diary-replaced-*.db")
    invoke_roomtone("restore", replaced_path, "--data", tmp_path / "expected")
    journals = [
        (root / "forgotten.jsonl").read_text() for root in (format_1_data, tmp_path / "expected")
    ]
    assert set(journals[0].splitlines()) >= set(journals[1].splitlines()) != set()


def test_restore_changes_nothing_unless_it_can_finish(drive, data):
    invoke_roomtone("backup", drive)
    (drive / "text.db").write_text("not a database" * 100)
    (drive / "empty.db").touch()
    for name, expected in (
        ("text.db", "not an intact"),
        ("empty.db", "not a roomtone"),
        ("x", "no backup"),
    ):
        assert expected in invoke_roomtone("restore", drive / name, "--yes", exit_code=1)
    assert "Aborted" in invoke_roomtone("restore", drive, input="\n", exit_code=1)
    with acquire_service_lock(DataDirectory(data), "detect"):
        assert "Stop the services" in invoke_roomtone("restore", drive, "--yes", exit_code=1)
    assert [path.name for path in data.glob("*.db")] == ["diary.db"] and count_frames(data) == 40
