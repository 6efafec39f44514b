"""All services under `run`, with real processes, PortAudio, sockets and SQLite."""

import json
import os
import signal
import subprocess
import time
from datetime import datetime
from itertools import cycle, islice
from operator import length_hint

import av
import numpy as np
import pytest

from roomtone.demo.synthetic import Visit, synthesize_audio
from roomtone_device.features.framer import Framer
from tests.support.audio_files import TONE_SAMPLE_RATE, encode_audio
from tests.support.commands import (
    find_child_pid,
    get_status,
    is_process_running,
    run_json,
    run_service_process,
    start_roomtone,
    wait_until,
)
from tests.support.diaries import MONDAY, count_frames, get_boundary_minutes, query_rows
from tests.support.microphone import split_into_pcm_blocks
from tests.support.timeouts import TIMEOUT_SECONDS

VISIT_SECONDS = 15 * 60


def load_looped_clip(path):
    """Decode the clip at `path` to mono, repeated to last `VISIT_SECONDS`."""
    with av.open(path) as clip:
        resampler = av.AudioResampler("flt", "mono", TONE_SAMPLE_RATE)
        parts = [
            resampled.to_ndarray()[0]
            for decoded in clip.decode(audio=0)
            for resampled in resampler.resample(decoded)
        ]
    return np.resize(np.concatenate(parts), VISIT_SECONDS * TONE_SAMPLE_RATE)


@pytest.fixture(params=["real", "synthetic"])
def three_place_samples(request):
    if request.param == "real":
        clips = request.getfixturevalue("shared") / "data/clips"
        return np.concatenate(
            [load_looped_clip(clips / f"{name}-01.opus") for name in ("cafe", "park", "bus")]
        )
    visits = [
        Visit(place, index * VISIT_SECONDS, (index + 1) * VISIT_SECONDS)
        for index, place in enumerate(("Café", "Park", "Bus"))
    ]
    return np.concatenate(list(synthesize_audio(visits, 3))).clip(-1, 1)


def parse_timestamp(text):
    return datetime.fromisoformat(text).timestamp()


def test_capture_stores_each_frame_once_while_detect_is_repeatedly_killed(
    three_place_samples, microphone, data
):
    with (
        run_service_process("recent", "--follow", "--json", stdout=subprocess.PIPE) as follower,
        run_service_process("run") as supervisor,
    ):
        killed_pids = [None]

        def find_new_detector():
            return (pid := find_child_pid(supervisor, "detect")) not in killed_pids and pid

        # Each kill follows a commit, so it hits a detector that is receiving on any machine.
        blocks = iter(list(split_into_pcm_blocks(three_place_samples)))  # 42,187 in 45 min.
        for _ in range(6):
            frame_count = count_frames(data)
            microphone.play_blocks(islice(blocks, 5600), 120)
            with microphone.prevent_stall(blocks):
                wait_until(lambda frame_count=frame_count: count_frames(data) > frame_count)
                killed_pids.append(wait_until(find_new_detector))
                os.kill(killed_pids[-1], signal.SIGKILL)
        microphone.play_blocks(islice(blocks, 5000), 120)
        with microphone.prevent_stall(blocks):
            wait_until(lambda: count_frames(data) >= 41)  # Only a restarted detector stores these.
            episodes, boundaries, status = run_json("episodes"), run_json("recent"), get_status()
            first_event = json.loads(follower.stdout.readline())
        microphone.play_blocks(islice(blocks, length_hint(blocks) - 900), 120)  # Into minute 45.
        with microphone.prevent_stall(blocks):
            wait_until(lambda: count_frames(data) >= 44)
        microphone.play_blocks(blocks)
        microphone.wait_until_read()

    start_timestamp = parse_timestamp(episodes[0]["start"])
    offsets = [parse_timestamp(row["time"]) - start_timestamp for row in (first_event, *boundaries)]
    assert offsets == pytest.approx([VISIT_SECONDS, VISIT_SECONDS, 2 * VISIT_SECONDS], abs=90)
    assert status["ok"]

    # No frame is lost or duplicated, including the final partial one.
    captured_samples = (
        three_place_samples[: len(three_place_samples) // 1024 * 1024] * 32767
    ).astype("<i2") / 32768
    framer = Framer()
    expected = [*framer.push(captured_samples.astype(np.float32)), *framer.flush()]
    stored = query_rows(data, "SELECT offset, features FROM frames ORDER BY offset")
    assert [features for _, features in stored] == [frame.pack() for frame in expected]
    # A frame that takes a real minute on a slow machine is slewed toward the clock by 0.3 s.
    assert np.diff([offset for offset, _ in stored]) == pytest.approx(60, abs=0.31)
    assert len(list(data.glob("audio/*/*/*.opus"))) == len(expected)
    assert run_json("gaps") == []


def test_slowly_copied_mp3_is_ingested_once(three_place_samples, tmp_path, data, config):
    config.write_text("[uploads]\nsettle_seconds = 1\n")
    content = encode_audio(three_place_samples, "mp3", "libmp3lame", bit_rate=64_000)
    upload_directory = tmp_path / "uploads"
    upload_directory.mkdir()
    with run_service_process("run", "--no-mic", "--watch", upload_directory):
        with (upload_directory / "20260302_090000.mp3").open("wb", buffering=0) as file:
            for offset in range(0, len(content), 1_000_000):
                file.write(content[offset : offset + 1_000_000])
                time.sleep(0.1)
        wait_until(lambda: [file["state"] for file in run_json("files")] == ["done"])
        assert get_boundary_minutes(data, MONDAY) == pytest.approx([15, 30], abs=1.5)
        before = run_json("recent"), run_json("episodes"), get_status()["frames"]
        (upload_directory / "copy.mp3").write_bytes(content)
        wait_until(lambda: len(run_json("files")) == 2)
        assert (run_json("recent"), run_json("episodes"), get_status()["frames"]) == before


def test_capture_recovers_when_a_missing_microphone_is_connected(microphone, tmp_path, data):
    microphone.unplug()
    with (tmp_path / "log").open("w") as log, run_service_process("run", stderr=log):
        wait_until(lambda: get_status()["microphone"] == "no microphone")
        assert "Plug one in" in run_json("status", exit_code=1)["problems"][0]
        microphone.plug_in()
        blocks = split_into_pcm_blocks(next(synthesize_audio([Visit("Home", 0, 60)], 0)))
        microphone.play_blocks(blocks)
        with microphone.prevent_stall(cycle(blocks)):
            wait_until(lambda: count_frames(data))
            assert run_json("status")["microphone"] == "listening"
    assert "Traceback" not in (tmp_path / "log").read_text()


def test_children_exit_when_the_supervisor_is_killed(microphone):
    with start_roomtone("run") as supervisor:
        pids = [
            wait_until(lambda name=name: find_child_pid(supervisor, name))
            for name in ("capture", "detect")
        ]
        supervisor.kill()
    wait_until(lambda: not any(map(is_process_running, pids)))


@pytest.mark.parametrize("command", [["run", "--no-mic"], ["detect"], ["capture"], ["watch", "."]])
def test_sigint_stops_a_service_with_status_0(command, microphone, tmp_path, data):
    with start_roomtone(*command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as service:
        service.stderr.readline()
        service.send_signal(signal.SIGINT)
        assert "Traceback" not in service.communicate(timeout=TIMEOUT_SECONDS)[1]
    assert service.returncode == 0
