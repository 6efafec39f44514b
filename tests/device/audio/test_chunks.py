import pickle
import sys
from functools import cache

import numpy as np
import pytest

from roomtone_device.audio import frames
from roomtone_device.audio.chunks import compute_regular_chunks
from roomtone_device.audio.container import open_audio_file
from roomtone_device.features.framer import compute_frame
from roomtone_device.system import process_pool
from tests.support.audio_examples import FORMATS, decode_file
from tests.support.audio_files import encode_audio, make_stepped_tone, write_test_file

DURATION_SECONDS = 370  # Three chunks and a part of a fourth.
RATES = {"mp3": 11_025, "flac": 11_025, "m4a": 11_025, "opus": 8_000}


@cache
def encode_long_example(name):
    options = FORMATS[name] | {"rate": RATES[name], "bit_rate": 16_000}
    return encode_audio(make_stepped_tone(DURATION_SECONDS), **options)


def write_corrupt_example(directory, name, fraction):
    content = bytearray(encode_long_example(name))
    start, length = int(len(content) * fraction), len(content) // 100
    content[start : start + length] = np.random.default_rng(0).bytes(length)
    return write_test_file(directory / "a", content)


def assert_parallel_equals_sequential(path, monkeypatch, process_count=3):
    expected_frames, *expected_end = decode_file(path)
    monkeypatch.setattr(frames, "_choose_process_count", lambda audio_file: process_count)
    actual_frames, *actual_end = decode_file(path)
    assert actual_end == expected_end
    assert [(frame.start, frame.seconds) for frame in actual_frames] == [
        (frame.start, frame.seconds) for frame in expected_frames
    ]
    for actual, expected in zip(actual_frames, expected_frames, strict=True):
        # An AAC decoder fills some bands with noise, whose values depend on all earlier packets.
        assert np.abs(actual["mean_db"] - expected["mean_db"]).max() < 0.1
    return actual_end[1]


@pytest.mark.parametrize("name", RATES)
def test_intact_file_is_regular_to_its_end_and_gives_the_sequential_frames(
    name, tmp_path, monkeypatch
):
    path = write_test_file(tmp_path / "a", encode_long_example(name))
    with open_audio_file(path) as audio_file:
        chunks = compute_regular_chunks(audio_file, compute_frame, 1)
        assert [len(next(chunks).minutes) for _ in range(4)] == [2, 2, 2, 1]
        chunks.close()
    assert assert_parallel_equals_sequential(path, monkeypatch, process_count=2) == ""


@pytest.mark.parametrize("name", [*RATES, "m4a with a large sample table"])
def test_worker_that_skips_chunks_gives_the_same_frames(name, tmp_path, monkeypatch):
    """Helpers get chunks only if they start in time, so a new worker takes each chunk here."""
    if name not in RATES:
        name = "m4a"
        monkeypatch.setattr("roomtone_device.audio.formats.mp4.LARGE_TABLE_BYTES", 0)

    def map_in_new_workers(function, jobs, process_count):
        for job in jobs:
            worker = pickle.loads(pickle.dumps(function.__self__))
            yield worker.compute_chunk(job)
            worker.close()

    monkeypatch.setattr("roomtone_device.audio.chunks.map_in_processes", map_in_new_workers)
    path = write_test_file(tmp_path / "a", encode_long_example(name))
    with open_audio_file(path) as audio_file:
        chunks = compute_regular_chunks(audio_file, compute_frame, 2)
        assert [bool(next(chunks).end_of_file) for _ in range(4)] == [False, False, False, True]
        chunks.close()
    assert_parallel_equals_sequential(path, monkeypatch)


@pytest.mark.parametrize("name", RATES)
def test_corrupt_chunk_boundary_gives_the_sequential_frames(name, tmp_path, monkeypatch):
    path = write_corrupt_example(tmp_path, name, 0.32)
    assert "corrupt" in assert_parallel_equals_sequential(path, monkeypatch, process_count=2)


@pytest.mark.parametrize("name", RATES)
def test_progress_is_reported_while_skipping_to_a_corrupt_chunk(name, tmp_path, monkeypatch):
    path = write_corrupt_example(tmp_path, name, 0.8)
    monkeypatch.setattr(frames, "_CHUNKS_PER_SKIP", 1)
    assert "corrupt" in assert_parallel_equals_sequential(path, monkeypatch, process_count=2)
    with open_audio_file(path) as audio_file:
        *items, _ = frames.read_minutes(audio_file)
    assert [len(item.minute.frames) for item in items[:7]] == [1, 1, 1, 1, 0, 0, 1]


def test_timestamps_that_restart_give_the_sequential_frames(tmp_path, monkeypatch):
    content = encode_long_example("flac")
    path = write_test_file(tmp_path / "a", content[: len(content) // 2] + content)
    assert_parallel_equals_sequential(path, monkeypatch, process_count=2)


def test_frames_are_complete_if_the_helpers_exit(tmp_path, monkeypatch):
    monkeypatch.setattr(process_pool, "COMMAND", [sys.executable, "-S", "-c", ""])
    path = write_test_file(tmp_path / "a", encode_long_example("mp3"))
    assert_parallel_equals_sequential(path, monkeypatch)
