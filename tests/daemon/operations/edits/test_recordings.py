"""Removing, moving, renaming and relinking, through the commands."""

import pytest

from roomtone_device.ingest.identity import compute_format_1_key
from tests.support.audio_files import encode_audio, make_stepped_tone
from tests.support.diaries import (
    MONDAY,
    count_frames,
    make_features,
    make_frame_messages,
    make_upload_messages,
    query_rows,
    store_messages,
)
from tests.support.edits import assign_minutes, get_episodes, get_visits
from tests.support.in_process import invoke_json, invoke_roomtone

VISITS = ("Home", 15), ("Bus", 15)


def store_upload(data, key="walk", start=MONDAY, source="microphone", **fields):
    store_messages(data, make_upload_messages(make_features(*VISITS), key, start, source, **fields))


def get_sources(data):
    return {episode.source for episode in get_episodes(data)}


@pytest.mark.parametrize("start", [MONDAY, None])
def test_removed_recording_is_hidden_through_rescan_and_redetect(data, start):
    store_upload(data, start=start)
    expected = invoke_json("episodes")
    assert invoke_roomtone("recording", "remove", "walk.wav") == "Removed walk.wav.\n"
    store_upload(data, start=start)
    invoke_roomtone("redetect")
    for command in ("episodes", "places", "files", "gaps", "recent --all", "recording list"):
        assert invoke_json(*command.split()) == [], command
    for view in ("diary", "changes", "files"):
        assert query_rows(data, f"SELECT * FROM {view}") == []
    assert "walk.wav is removed" in invoke_roomtone("export", "--file", "walk.wav", exit_code=1)
    assert [row["id"] for row in invoke_json("recording", "list", "--removed")] == [1]
    invoke_roomtone("undo")
    assert invoke_json("episodes") == expected


def test_corrections_return_with_restored_source(data):
    store_upload(data)
    assign_minutes(data, 3, 9, "Garden")
    expected = [minute for place, minute in get_visits(data) if place == "Garden"]
    invoke_roomtone("source", "remove", "microphone")
    store_upload(data, "other")
    assert "Garden" not in dict(get_visits(data))
    invoke_roomtone("recording", "remove", "r2")
    invoke_roomtone("recording", "restore", "r1")
    assert [minute for place, minute in get_visits(data) if place == "Garden"] == expected


def test_removed_file_stays_removed_when_it_grows(data):
    store_upload(data)
    invoke_roomtone("recording", "remove", "r1")
    store_upload(data, "longer", replaces="walk")
    assert get_episodes(data) == []


@pytest.mark.parametrize(
    "arguments",
    [("--file", "walk.wav"), ("2026-03-02 09:00", "2026-03-02 10:00", "--source", "microphone")],
)
def test_forget_erases_removed_recording(data, arguments):
    store_upload(data)
    assign_minutes(data, 3, 9, "Clinic")
    invoke_roomtone("recording", "remove", "r1")
    assert "Erased 30 frames" in invoke_roomtone("forget", *arguments, "--yes")
    assert count_frames(data) == 0
    for table in ("edits", "corrections", "boundaries", "places WHERE name NOT NULL"):
        assert query_rows(data, f"SELECT * FROM {table}") == [], table


def test_new_frames_follow_renamed_source_until_undo(data):
    store_upload(data)
    store_upload(data, "undated", None)
    invoke_roomtone("source", "rename", "microphone", "Hall")
    invoke_roomtone("source", "rename", "Hall", "Kitchen")
    store_messages(data, make_frame_messages(make_features(*VISITS), origin=MONDAY + 7200))
    assert get_sources(data) == {"Kitchen"}
    assert invoke_json("source", "list")[0]["former_names"] == ["Hall", "microphone"]
    invoke_roomtone("undo")
    invoke_roomtone("undo")
    store_upload(data, "later", MONDAY + 20_000)
    assert get_episodes(data)[-1].source == "microphone"


def test_forgotten_span_still_applies_after_rename(data):
    store_upload(data)
    invoke_roomtone(
        "forget", "2026-03-02 11:00", "2026-03-02 11:10", "--source", "microphone", "--yes"
    )
    invoke_roomtone("source", "rename", "microphone", "Hall")
    store_upload(data, "late", MONDAY + 7200)
    assert count_frames(data) == 50
    invoke_roomtone(
        "forget", "2026-03-02 09:00", "2026-03-02 09:10", "--source", "microphone", "--yes"
    )
    assert count_frames(data) == 40


def test_move_that_would_erase_frames_is_refused(data):
    store_upload(data)
    store_upload(data, "other", source="pocket")
    invoke_roomtone("forget", "2026-03-02 09:00", "2026-03-02 10:00", "--source", "pocket", "--yes")
    assert "would erase" in invoke_roomtone("recording", "move", "r1", "pocket", exit_code=1)
    assert (count_frames(data), get_sources(data)) == (30, {"microphone"})


def test_overlapping_move_reports_its_source(data):
    store_upload(data)
    store_upload(data, "other", source="pocket")
    assert "“pocket (2)”" in invoke_roomtone("recording", "move", "r1", "pocket")
    invoke_roomtone("recording", "remove", "r2")
    assert get_sources(data) == {"pocket"}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (("source", "rename", "microphone", "\u200b"), "at least one of them visible"),
        (("source", "rename", "microphone", "a::b"), "other recorders"),
        (("source", "remove", "absent"), "no source 'absent'"),
        (("recording", "restore", "r1"), "not removed"),
        (("recording", "remove", "r9"), "no recording r9"),
        (("relink", "absent"), "no file or directory absent"),
    ],
)
def test_invalid_edit_is_explained(data, arguments, expected):
    store_upload(data)
    assert expected in invoke_roomtone(*arguments, exit_code=1)
    assert invoke_json("history") == []


def test_directory_relinks_moved_files_by_content(data, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    old.mkdir()
    for seed, name in enumerate(("a.wav", "b.wav", "c.wav")):
        (old / name).write_bytes(encode_audio(make_stepped_tone(12, seed)))
    invoke_roomtone("ingest", old)
    old.rename(new)
    (new / "a.wav").rename(new / "renamed.wav")
    (new / "c.wav").write_bytes(encode_audio(make_stepped_tone(12, 9)))
    clip_arguments = "clip", "e1", "-o", tmp_path / "clip.wav"
    assert "relink" in invoke_roomtone(*clip_arguments, exit_code=1)
    assert invoke_roomtone("relink", new) == "Relinked 2 files.\n"
    expected = [new / "renamed.wav", new / "b.wav", old / "c.wav"]
    assert [row["path"] for row in invoke_json("files")] == list(map(str, expected))
    invoke_roomtone(*clip_arguments)
    assert "has the audio of a missing upload" in invoke_roomtone("relink", new, exit_code=1)
    invoke_roomtone("undo")
    assert all(row["path"].startswith(str(old)) for row in invoke_json("files"))


def test_ingest_of_a_moved_file_reports_its_stored_start(data, tmp_path):
    path = tmp_path / "a.wav"
    path.write_bytes(encode_audio(make_stepped_tone(12)))
    [original] = invoke_json("ingest", path, "--start", "2026-03-02T09:00")
    copy_path = path.copy(tmp_path / "copy.wav")
    [duplicate] = invoke_json("ingest", copy_path)
    assert (duplicate["state"], duplicate["start"]) == ("duplicate", original["start"])
    assert duplicate["reason"] == f"It is a copy of {path}."
    copy_path.unlink()
    path = path.rename(tmp_path / "b.wav")
    invoke_roomtone("relink", path)
    assert invoke_json("ingest", path) == [original | {"path": str(path)}]


def test_format_1_upload_is_relinked_and_ingest_reports_its_removal(data, tmp_path):
    path = tmp_path / "moved.wav"
    path.write_bytes(encode_audio(make_stepped_tone(12)))
    store_upload(data, compute_format_1_key(path, lambda: None))
    assert invoke_roomtone("relink", path) == "Relinked moved.wav.\n"
    invoke_roomtone("recording", "remove", path)
    assert "It is removed" in invoke_roomtone("ingest", path)
    assert get_episodes(data) == []
