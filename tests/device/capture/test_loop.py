"""The capture loop, run through the CLI with real PortAudio."""

import subprocess
from pathlib import Path

import av
import numpy as np
import pytest

from roomtone_device.capture.state import load_state
from roomtone_device.features.frame import SAMPLE_RATE
from tests.support.audio_files import identify_tone_second, make_stepped_tone
from tests.support.commands import (
    get_status,
    run_json,
    run_roomtone,
    run_service_process,
    start_roomtone,
    wait_until,
)
from tests.support.diaries import count_frames
from tests.support.in_process import invoke_roomtone
from tests.support.timeouts import TIMEOUT_SECONDS


def play_and_wait(microphone, samples):
    """Play `samples`, and wait until capture has read them. It processes them before it exits."""
    microphone.play(samples)
    microphone.wait_until_read()


def wait_for_condition(data, condition):
    """Wait until capture saves `condition`, with no subprocess during which it could stall."""
    wait_until(
        lambda: (state := load_state(data / "capture.json")) and state.condition == condition
    )


def test_audio_is_archived_per_frame_with_private_permissions(microphone, data):
    with run_service_process("detect"), run_service_process("capture"):
        play_and_wait(microphone, make_stepped_tone(100))
        wait_until(lambda: count_frames(data))  # `detect` is ready for the last frame.
    (episode,) = run_json("episodes")
    (result,) = run_json("at", episode["end"])
    assert result["place"] == "place 1"
    first_path, second_path = sorted(data.glob("audio/*/*/*.opus"))
    with av.open(second_path) as container:
        samples = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])[
            ::3
        ]
    assert identify_tone_second(samples[SAMPLE_RATE // 4 :]) == 60
    assert len(samples) / SAMPLE_RATE == pytest.approx(40, abs=0.2)
    assert first_path.stat().st_size < 130_000
    assert all(path.stat().st_mode & 0o077 == 0 for path in (data, first_path, data / "diary.db"))


@pytest.mark.parametrize(
    ("setting", "audio_status"), [("keep_audio = false", "off"), ("min_free_mb = 1e11", "stopped")]
)
def test_frames_are_stored_when_audio_is_not_archived(
    setting, audio_status, microphone, data, config
):
    config.write_text(f"[microphone]\n{setting}\n")
    with run_service_process("detect"), run_service_process("capture"):
        play_and_wait(microphone, make_stepped_tone(61))
        wait_until(lambda: count_frames(data))
        status = get_status()
    assert (status["audio"], status["ok"]) == (audio_status, audio_status == "off")
    assert not list(data.rglob("*.opus"))


def test_constant_signal_gives_a_fault_and_a_gap_but_no_place(microphone, data):
    with run_service_process("detect"), run_service_process("capture"):
        play_and_wait(
            microphone, np.concatenate([make_stepped_tone(90), np.full(400 * SAMPLE_RATE, 0.01)])
        )
        wait_for_condition(data, "dead microphone")
        assert "constant signal" in invoke_roomtone("status", exit_code=1)
        play_and_wait(microphone, make_stepped_tone(90))
        wait_for_condition(data, "listening")
    (gap,) = run_json("gaps")
    assert (gap["cause"], gap["seconds"]) == ("dead microphone", pytest.approx(400, abs=3))
    assert run_json("recent") == []
    assert len(run_json("places")) == 1


def test_stall_stores_the_partial_frame_and_starts_a_gap(microphone):
    with run_service_process("detect"):
        with start_roomtone("capture", stderr=subprocess.PIPE, text=True) as capture:
            microphone.play(make_stepped_tone(8))
            assert "Plug it in again" in capture.communicate(timeout=TIMEOUT_SECONDS)[1]
        assert capture.returncode == 1
        assert not get_status()["ok"]
        with run_service_process("capture"):
            play_and_wait(microphone, make_stepped_tone(8))
    assert get_status()["frames"] == 2
    assert [gap["cause"] for gap in run_json("gaps")] == ["microphone stalled or unplugged"]


def test_sigkill_loses_only_the_current_frame(microphone, data):
    with run_service_process("detect"):
        with start_roomtone("capture") as capture:
            play_and_wait(microphone, make_stepped_tone(150))
            wait_until(lambda: count_frames(data) == 2)
            capture.kill()
        with run_service_process("capture"):
            play_and_wait(microphone, make_stepped_tone(30))
    assert get_status()["frames"] == 3
    assert [gap["cause"] for gap in run_json("gaps")] == ["capture was killed"]


def test_pause_closes_the_stream_and_persists_across_restart(microphone, data):
    with run_service_process("detect"):
        with run_service_process("capture"), microphone.play_in_background(make_stepped_tone(20)):
            wait_until(lambda: get_status()["microphone"] == "listening")
            run_roomtone("pause")
            wait_until(lambda: get_status()["frames"])
        frame_count = get_status()["frames"]
        wait_for_condition(data, "stopped")
        with (
            run_service_process("capture") as capture,
            microphone.play_in_background(make_stepped_tone(20)),
        ):
            wait_for_condition(data, "paused")
            status = run_json("status")
            assert (status["microphone"], status["frames"]) == ("paused", frame_count)
            open_paths = [link.readlink() for link in Path(f"/proc/{capture.pid}/fd").iterdir()]
            assert "microphone.pipe" not in {path.name for path in open_paths}
            run_roomtone("pause", "1s")  # The pause expires without `resume`.
            wait_until(lambda: get_status()["microphone"] == "listening")
    assert [gap["cause"] for gap in run_json("gaps")] == ["paused"]


def test_quiet_hours_keep_the_microphone_closed(microphone, config, data):
    config.write_text('[microphone]\nquiet_hours = ["00:00-12:00", "12:00-00:00"]\n')
    with run_service_process("capture"), microphone.play_in_background(make_stepped_tone(20)):
        wait_for_condition(data, "quiet hours")
    assert "quiet hours" in run_roomtone("resume").stdout
    assert (get_status()["microphone"], get_status()["backlog"]) == ("quiet hours", 0)
