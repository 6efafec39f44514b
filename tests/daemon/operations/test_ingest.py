"""Ingestion into the database, with the commands run in this process."""

import hashlib
import os
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from roomtone.cli.output import show_progress
from roomtone.common.context import load_context
from roomtone.operations.ingest import ingest_paths
from roomtone_device.ingest import identity, ingester
from tests.support.audio_files import encode_audio, encode_wav, write_test_file
from tests.support.in_process import invoke_command, invoke_json

START_TIME = datetime(2025, 3, 17, 9, tzinfo=UTC).timestamp()
TAG_CHUNK = (b"LIST", b"INFOINAM\x06\0\0\0Walk\0\0")


def make_noise(seconds, seed=0):
    return np.random.default_rng(seed).uniform(-0.1, 0.1, seconds * 16_000).astype(np.float32)


def list_episode_extents():
    return sorted((e["source"], e["start"][11:19], e["seconds"]) for e in invoke_json("episodes"))


def get_start_times():
    return {Path(row["path"]).name: row["start"][11:19] for row in invoke_json("files")}


def ingest_with_format_1_key(path, monkeypatch):
    def compute_whole_file_identity(path, extent, on_wait):
        content = path.read_bytes()
        with path.open("rb") as file:
            probes = identity._compute_probes(file, range(len(content)))
        return identity.ContentIdentity(
            hashlib.sha256(content).hexdigest()[:32], len(content), probes
        )

    with monkeypatch.context() as patch:
        patch.setattr(ingester, "compute_identity", compute_whole_file_identity)
        invoke_command("ingest", path)


@pytest.mark.parametrize("is_format_1", [False, True])
def test_retagged_file_is_the_same_recording(is_format_1, tmp_path, monkeypatch):
    path = write_test_file(tmp_path / "up/REC001.wav", encode_wav(make_noise(180)))
    os.utime(path, (START_TIME + 180,) * 2)
    if is_format_1:
        ingest_with_format_1_key(path, monkeypatch)
    invoke_command("ingest", path)
    invoke_command("forget", "2025-03-17 09:02:01", "2025-03-17 09:03", "--yes")
    retagged = encode_wav(make_noise(180), [TAG_CHUNK], [TAG_CHUNK])
    invoke_command("ingest", write_test_file(path, retagged))
    invoke_command("ingest", write_test_file(path.with_name("copy.wav"), retagged))
    assert [row["state"] for row in invoke_json("files")][1:] == ["duplicate"]
    assert list_episode_extents() == [("up", "09:00:00", 120)]
    invoke_command("clip", "2025-03-17 09:00", "2025-03-17 09:01", "-o", tmp_path / "clip.wav")


def test_format_1_recording_is_recognised_without_the_file_cache(tmp_path, data, monkeypatch):
    path = write_test_file(tmp_path / "up/20250317_090000.wav", encode_wav(make_noise(180)))
    ingest_with_format_1_key(path, monkeypatch)
    invoke_command("forget", "2025-03-17 09:02:01", "2025-03-17 09:03", "--yes")
    for cache_path in data.glob("uploads.db*"):
        cache_path.unlink()
    invoke_command("ingest", path, "--start", "2025-03-17 12:00")
    assert list_episode_extents() == [("up", "12:00:00", 120)]


def test_remuxed_format_1_ogg_file_replaces_its_recording(tmp_path, monkeypatch):
    path = tmp_path / "up/20250317_090000.opus"
    write_test_file(path, encode_audio(make_noise(9), "ogg", "libopus"))
    ingest_with_format_1_key(path, monkeypatch)
    write_test_file(path, encode_audio(make_noise(9), "ogg", "libopus", tags={"title": "Walk"}))
    invoke_command("ingest", path)
    assert list_episode_extents() == [("up", "09:00:00", 9)]


def test_retry_replaces_the_frames_of_a_format_1_recording(tmp_path, monkeypatch, data):
    path = write_test_file(tmp_path / "up/20250317_090000.wav", encode_wav(make_noise(120)))
    ingest_with_format_1_key(path, monkeypatch)
    invoke_command("forget", "2025-03-17 09:01:01", "2025-03-17 09:02", "--yes")
    invoke_command("retry", path)
    assert list_episode_extents() == [("up", "09:00:00", 60)]
    with closing(sqlite3.connect(data / "diary.db")) as db:
        [[key]] = db.execute("SELECT key FROM recordings")
    assert key.startswith(identity.AUDIO_KEY_PREFIX)


def test_overlapping_recordings_both_have_episodes_until_one_is_redated(tmp_path):
    write_test_file(tmp_path / "up/20250317_090000.wav", encode_wav(make_noise(180)))
    path = write_test_file(tmp_path / "up/R20250317_090030.wav", encode_wav(make_noise(120, 1)))
    assert "overlaps" in invoke_json("ingest", tmp_path / "up")[1]["reason"]
    assert list_episode_extents() == [("up", "09:00:00", 180), ("up (2)", "09:00:30", 120)]
    invoke_command("ingest", path, "--start", "2025-03-17 12:00")
    assert list_episode_extents() == [("up", "09:00:00", 180), ("up", "12:00:00", 120)]


def test_source_option_moves_a_known_file_with_its_corrections(tmp_path):
    path = write_test_file(tmp_path / "up/20250317_090000.wav", encode_wav(make_noise(180)))
    invoke_command("ingest", path)
    invoke_command("boundary", "add", "2025-03-17 09:01")
    assert invoke_json("ingest", path, "--source", "belt")[0]["source"] == "belt"
    assert list_episode_extents() == [("belt", "09:00:00", 60), ("belt", "09:01:00", 120)]
    invoke_command("ingest", write_test_file(path, encode_wav(make_noise(240))))
    assert list_episode_extents() == [("belt", "09:00:00", 60), ("belt", "09:01:00", 180)]


@pytest.mark.parametrize("directory", ["up", "a::b", "a\\x80b"])
def test_clip_reads_a_file_only_while_it_has_the_ingested_audio(directory, tmp_path):
    path = write_test_file(tmp_path / directory / "20250317_090000.wav", encode_wav(make_noise(9)))
    invoke_command("ingest", path)
    clip = ["clip", "2025-03-17 09:00:00", "2025-03-17 09:00:05", "-o"]
    invoke_command(*clip, tmp_path / "original.wav")
    write_test_file(path, encode_wav(make_noise(9), [TAG_CHUNK]))
    invoke_command(*clip, tmp_path / "retagged.wav")
    write_test_file(path, encode_wav(make_noise(9, seed=1)))
    invoke_command(*clip, tmp_path / "overwritten.wav", exit_code=1)


def test_pieces_with_one_start_tag_are_offset_by_their_names(tmp_path):
    tags = {"comment": "Recorded at 09:00:00 17/03/2025 (UTC) by AudioMoth 24F319045FDB7A51."}
    for hour in (13, 11, 12):  # The names are two hours ahead of the tag.
        content = encode_audio(make_noise(2, hour), tags=tags)
        invoke_command("ingest", write_test_file(tmp_path / f"20250317_{hour}0000.wav", content))
    assert list(get_start_times().values()) == ["09:00:00", "10:00:00", "11:00:00"]
    assert len({row["source"] for row in invoke_json("files")}) == 1


@pytest.mark.parametrize("name", ["{} walk.wav", "walk ({}).wav"])
def test_numbered_pieces_with_one_start_tag_are_concatenated(name, tmp_path):
    tags = {"comment": "Recorded at 09:00:00 17/03/2025 (UTC) by AudioMoth 24F319045FDB7A51."}
    for number in (1, 2):  # Each ends in digital silence, which counts towards its length.
        content = encode_audio(np.pad(make_noise(2, number), (0, 48_000)), tags=tags)
        invoke_command("ingest", write_test_file(tmp_path / name.format(number), content))
    assert list(get_start_times().values()) == ["09:00:00", "09:00:05"]


def test_paused_recording_is_doubtful_until_the_user_gives_its_start(tmp_path):
    for name, seed, delay in (("20250317_090000.wav", 0, 5000), ("20250317_080000.wav", 1, -3595)):
        path = write_test_file(tmp_path / name, encode_wav(make_noise(5, seed)))
        os.utime(path, (START_TIME + delay,) * 2)
        invoke_command("ingest", path)
    for command in ("files", "episodes"):
        continuous, paused = (row["date_doubt"] for row in invoke_json(command))
        assert continuous is None and "83 min" in paused
    [row] = invoke_json("ingest", tmp_path / "20250317_090000.wav", "--start", "2025-03-17 09:00")
    assert (row["date_doubt"], row["reason"]) == (None, None)


@pytest.mark.parametrize("text", ["2025-03-17 9pm", "2025-03-17 9:00 PM\r\n", "yesterday 21:00"])
def test_sidecar_takes_the_times_of_the_start_option(text, tmp_path):
    sidecar_path = write_test_file(tmp_path / "a.wav.start", text.encode())
    os.utime(sidecar_path, (START_TIME + 86_400,) * 2)
    [row] = invoke_json("ingest", write_test_file(tmp_path / "a.wav", encode_wav(make_noise(1))))
    assert row["start"] == "2025-03-17T21:00:00+00:00"


@pytest.mark.parametrize("name", ["20250317_090000.wav", "REC001.wav"])
def test_file_is_dated_once_a_slow_clock_is_corrected(name, tmp_path, monkeypatch):
    path = write_test_file(tmp_path / name, encode_wav(make_noise(1)))
    os.utime(path, (START_TIME + 1,) * 2)
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: START_TIME - 30 * 86_400)
        assert invoke_json("ingest", path)[0]["start"] is None
    assert invoke_json("ingest", path)[0]["start"] == "2025-03-17T09:00:00+00:00"


def test_file_with_only_digital_silence_is_reported(tmp_path):
    [row] = invoke_json("ingest", write_test_file(tmp_path / "a.wav", encode_wav([0] * 32_000)))
    assert row["state"] == "partial" and "only digital silence" in row["reason"]
    assert invoke_json("episodes") == []


def test_possible_recording_with_an_unknown_suffix_is_reported(tmp_path, config, data, caplog):
    for name in ("a.wav", "b.unknown", "c.jpg"):
        write_test_file(tmp_path / "up" / name, encode_wav(make_noise(1)))
    ingest_paths(load_context(config, data), [tmp_path / "up"], None, None, show_progress)
    assert "b.unknown" in caplog.text and "c.jpg" not in caplog.text
