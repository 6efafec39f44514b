"""The commands `ingest`, `retry` and `watch`, run as subprocesses."""

import os
import shutil
import time
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from watchdog.events import FileOpenedEvent, FileSystemEventHandler
from watchdog.observers import Observer

from roomtone.demo.synthetic import Visit, synthesize_audio
from tests.support.audio_files import (
    TONE_SAMPLE_RATE,
    encode_audio,
    encode_wav,
    make_stepped_tone,
    write_test_file,
)
from tests.support.commands import (
    get_status,
    is_process_running,
    list_child_pids,
    run_json,
    run_roomtone,
    run_service_process,
    start_roomtone,
    wait_until,
)

START_TIMESTAMP = datetime(2025, 3, 17, 9, tzinfo=UTC).timestamp()
EXPECTED_OFFSETS = [720, 1380]
DURATION_MINUTES = 34


@cache
def synthesize_three_visits():
    visits = [
        Visit("Library", 0, 720),
        Visit("Bus", 720, 1380),
        Visit("Park", 1380, 60 * DURATION_MINUTES),
    ]
    return np.concatenate(list(synthesize_audio(visits, 0))).clip(-1, 1)


def get_boundary_offsets():
    return [
        datetime.fromisoformat(row["time"]).timestamp() - START_TIMESTAMP
        for row in run_json("recent")
    ]


def get_upload_states():
    return {Path(row["path"]).name: row["state"] for row in run_json("files")}


def get_frame_count():
    return get_status()["frames"]


@pytest.fixture
def upload_directory(tmp_path, config):
    config.write_text("[uploads]\nsettle_seconds = 0.5\n")
    return tmp_path / "uploads"


def test_watch_handles_a_slow_copy_an_append_and_a_duplicate(upload_directory):
    content = encode_audio(synthesize_three_visits(), "mp3", "libmp3lame", bit_rate=32_000)
    path = upload_directory / "new/20250317_090000.mp3"
    half = len(content) // 2
    upload_directory.mkdir()
    with run_service_process("detect"), run_service_process("watch", upload_directory) as watcher:
        with write_test_file(path, b"").open("ab", buffering=0) as file:
            for offset in range(0, half, half // 8):
                file.write(content[offset : min(half, offset + half // 8)])
                time.sleep(0.1)
            wait_until(lambda: get_upload_states() == {path.name: "partial"})
            file.write(content[half:])
        wait_until(lambda: get_upload_states() == {path.name: "done"})
        before = run_json("recent")
        assert get_boundary_offsets() == pytest.approx(EXPECTED_OFFSETS, abs=30)

        write_test_file(upload_directory / ".again.mp3.Xq3", content).rename(
            upload_directory / "again.mp3"
        )
        wait_until(lambda: get_upload_states() == {path.name: "done", "again.mp3": "duplicate"})
        assert (run_json("recent"), get_frame_count()) == (before, DURATION_MINUTES)

        wait_until(lambda: not list_child_pids(watcher))
        assert "numpy" not in Path(f"/proc/{watcher.pid}/maps").read_text()


def test_split_files_ingested_out_of_order_yield_a_boundary_near_a_split(upload_directory):
    split_offsets = [0, 400, 700, 1700, 60 * DURATION_MINUTES]
    for part in (2, 3, 0, 1):
        name = f"20250317090000{f'-0{part}' if part else ''}.wav"
        samples = synthesize_three_visits()[
            split_offsets[part] * TONE_SAMPLE_RATE : split_offsets[part + 1] * TONE_SAMPLE_RATE
        ]
        [row] = run_json("ingest", write_test_file(upload_directory / name, encode_wav(samples)))
    assert (row["start"][11:19], row["start_from"]) == ("09:06:40", "previous part")
    assert get_boundary_offsets() == pytest.approx(EXPECTED_OFFSETS, abs=30)


def test_killing_watch_during_a_file_loses_and_duplicates_no_frames(upload_directory, data):
    write_test_file(
        upload_directory / "20250317_090000.wav", encode_wav(np.tile(synthesize_three_visits(), 3))
    )
    with start_roomtone("watch", upload_directory) as watcher:
        wait_until(lambda: list_child_pids(watcher))
        [decoder_pid] = list_child_pids(watcher)
        # Wait for two batches: the upload's status message, then its first frames.
        while len(list((data / "spool/watch").glob("[!.]*"))) < 2:
            assert watcher.poll() is None
            time.sleep(0.002)
        assert os.getpriority(os.PRIO_PROCESS, decoder_pid) == min(19, os.nice(0) + 10)
        watcher.kill()
    wait_until(lambda: not is_process_running(decoder_pid))
    with run_service_process("detect"), run_service_process("watch", upload_directory):
        wait_until(lambda: list(get_upload_states().values()) == ["done"])
    assert get_frame_count() == 3 * DURATION_MINUTES
    offsets_after_kill = get_boundary_offsets()
    shutil.rmtree(data)
    run_roomtone("ingest", upload_directory)
    assert get_boundary_offsets() == offsets_after_kill


def test_undated_file_that_grows_replaces_its_earlier_version(upload_directory):
    for minutes in (20, DURATION_MINUTES):
        run_roomtone(
            "ingest",
            write_test_file(
                upload_directory / "REC001.WAV",
                encode_wav(synthesize_three_visits()[: minutes * 60 * TONE_SAMPLE_RATE]),
            ),
        )
    assert [row["offset"] for row in run_json("recent")] == pytest.approx(EXPECTED_OFFSETS, abs=30)
    assert (len(run_json("files")), get_frame_count()) == (1, DURATION_MINUTES)


def test_watch_skips_the_data_directory_and_detects_a_new_root(
    upload_directory, config, monkeypatch
):
    config.write_text("[uploads]\nsettle_seconds = 0\nscan_seconds = 0.2\n")
    monkeypatch.setenv("ROOMTONE_DATA", str(upload_directory / "data"))
    write_test_file(upload_directory / "data/clip.wav", encode_wav(make_stepped_tone(1)))
    with (
        run_service_process("detect"),
        run_service_process("watch", upload_directory, upload_directory.with_name("usb")),
    ):
        write_test_file(upload_directory / "a.wav", encode_wav(make_stepped_tone(2)))
        wait_until(lambda: get_upload_states() == {"a.wav": "done"})
        write_test_file(
            upload_directory.with_name("usb") / "b.wav", encode_wav(make_stepped_tone(3))
        )
        wait_until(lambda: get_upload_states() == {"a.wav": "done", "b.wav": "done"})


def test_rescan_opens_no_cached_file(upload_directory):
    for index in range(5):
        write_test_file(
            upload_directory / f"{index}.wav", encode_wav(make_stepped_tone(1, seed=index))
        )
    run_roomtone("ingest", upload_directory)
    opened_names, observer = set(), Observer()
    handler = FileSystemEventHandler()
    handler.on_opened = lambda event: opened_names.add(Path(event.src_path).name)
    observer.schedule(handler, str(upload_directory), event_filter=[FileOpenedEvent])
    observer.start()
    with run_service_process("detect"), run_service_process("watch", upload_directory):
        run_roomtone("ingest", upload_directory)
        write_test_file(upload_directory / "new.wav", encode_wav(make_stepped_tone(2)))
        wait_until(lambda: get_upload_states().get("new.wav") == "done")
    observer.stop()
    assert opened_names == {"new.wav"}


def test_ingest_continues_after_an_invalid_file_and_retry_reingests_it(upload_directory):
    invalid_path = write_test_file(upload_directory / "a.mp3", b"Dear diary,\n" * 99)
    write_test_file(upload_directory / "b.wav", encode_wav(make_stepped_tone(2)))
    result = run_roomtone(
        "ingest", upload_directory, upload_directory / "absent.wav", "--source", "belt", exit_code=1
    )
    assert "a.mp3: The file is not audio" in result.stderr
    assert "absent.wav: There is no such file" in result.stderr
    assert get_upload_states() == {"a.mp3": "failed", "b.wav": "done"}
    write_test_file(invalid_path, encode_wav(make_stepped_tone(3)))
    assert [(row["state"], row["source"]) for row in run_json("retry")] == [("done", "belt")]
    assert get_upload_states() == {"a.mp3": "done", "b.wav": "done"}
    assert run_json("retry") == []


def test_start_option_concatenates_files_and_redates_known_ones(upload_directory):
    for name, seconds in (("REC9.WAV", 5), ("REC9 copy.WAV", 5), ("REC10.WAV", 7)):
        write_test_file(upload_directory / name, encode_wav(make_stepped_tone(seconds)))
    run_roomtone("ingest", upload_directory)
    run_roomtone("ingest", upload_directory, "--start", "2025-03-17T09:00")
    starts = {Path(row["path"]).name: row["start"][11:19] for row in run_json("files")}
    assert starts == {"REC9.WAV": "09:00:00", "REC9 copy.WAV": "09:00:00", "REC10.WAV": "09:00:05"}


def test_ingest_prefers_the_database_to_the_file_cache(upload_directory, data):
    run_roomtone(
        "ingest", write_test_file(upload_directory / "a.wav", encode_wav(make_stepped_tone(2)))
    )
    for file in data.glob("diary.db*"):
        file.unlink()
    run_roomtone("ingest", upload_directory)
    assert get_frame_count() == 1
    for file in data.glob("uploads.db*"):
        file.unlink()
    run_roomtone(
        "ingest", write_test_file(upload_directory / "b.wav", encode_wav(make_stepped_tone(2)))
    )
    assert get_upload_states() == {"a.wav": "done", "b.wav": "duplicate"}
