import numpy as np
import pytest

from roomtone_device.features.frame import SAMPLE_RATE
from tests.support.audio_files import make_stepped_tone
from tests.support.commands import (
    run_json,
    run_roomtone,
)


@pytest.mark.parametrize("fault", ["unplug", "misconfigure"])
def test_missing_microphone_error_gives_the_next_step(fault, microphone):
    getattr(microphone, fault)()
    assert "Plug one in" in run_roomtone("capture", exit_code=1).stderr


def test_unknown_device_error_lists_available_devices(microphone, config):
    config.write_text('[microphone]\ndevice = "Blue Yeti"\n')
    assert "one of: 'default'" in run_roomtone("capture", exit_code=1).stderr


def test_missing_portaudio_error_names_the_package(tmp_path, monkeypatch):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert "apt install libportaudio2" in run_roomtone("capture", exit_code=1).stderr


@pytest.mark.parametrize(
    ("samples", "verdict", "expected_text"),
    [
        (make_stepped_tone(5), "ok", "dBFS"),
        (np.zeros(SAMPLE_RATE), "fault", "Unmute"),
        (np.sign(make_stepped_tone(5)), "fault", "clipping"),
    ],
    ids=["normal", "muted", "clipping"],
)
def test_doctor_checks_the_input_signal(samples, verdict, expected_text, microphone):
    with microphone.play_in_background(samples):
        findings = run_json("doctor", exit_code=int(verdict == "fault"))
    (microphone_finding,) = (finding for finding in findings if finding["check"] == "microphone")
    assert (
        microphone_finding["verdict"] == verdict and expected_text in microphone_finding["detail"]
    )
