"""Capture and `doctor` through real PortAudio, on sound cards that have one fixed format."""

import errno
import re
import subprocess

import numpy as np
import pytest

from roomtone_device.capture import alsa, devices
from roomtone_device.features.frame import Frame
from roomtone_device.protocol.messages import decode_message
from roomtone_device.transport.spool import Spool, read_batch
from tests.support.commands import run_json, run_roomtone, run_service_process, wait_until
from tests.support.timeouts import TIMEOUT_SCALE

SILENCE = np.zeros(48_000)


def make_tone(frequency, rate=48_000):
    """Return one second at -23 dBFS."""
    return 0.1 * np.sin(2 * np.pi * frequency * np.arange(rate) / rate)


def run_doctor():
    return {finding["check"]: finding for finding in run_json("doctor", exit_code=None)}


def parse_level(finding):
    return int(re.search(r"(-\d+) dBFS", finding["detail"])[1])


@pytest.mark.parametrize(
    ("channels", "options", "expected_format"),
    [
        ([SILENCE, make_tone(1000)], {}, "default, 48000 Hz, 2 channels, int32"),
        (
            [make_tone(1000), -make_tone(1000)],
            {"sample_format": "S24_3LE", "is_card_0": False},
            "i2s, 48000 Hz, 2 channels, int32",
        ),
        (
            [*[SILENCE[:44_100]] * 3, make_tone(1000, 44_100)],
            {"sample_format": "S16_LE", "rate": 44_100},
            "default, 44100 Hz, 4 channels, int16",
        ),
    ],
    ids=["right-wired", "inverted", "fourth channel"],
)
def test_card_is_opened_in_its_native_format(channels, options, expected_format, sound_card):
    sound_card.configure(channels, **options)
    finding = run_doctor()["microphone"]
    assert finding["detail"].startswith(expected_format)
    assert parse_level(finding) == pytest.approx(-23, abs=1)


def test_settings_override_the_native_format(sound_card, config):
    sound_card.configure([make_tone(1000), make_tone(1000)])
    config.write_text('[microphone]\nsample_rate = 32000\nchannels = 1\nsample_format = "int24"')
    finding = run_doctor()["microphone"]
    assert finding["detail"] == "default, 32000 Hz, 1 channel, int24, -23 dBFS"


def test_unsupported_override_error_names_the_format_and_the_setting(sound_card, config):
    sound_card.configure([SILENCE], is_card_0=False)
    config.write_text("[microphone]\nsample_rate = 16000")
    message = run_roomtone("capture", exit_code=1).stderr
    assert "16000 Hz" in message and "microphone.sample_rate" in message
    assert "Expression" not in message


@pytest.mark.parametrize(
    ("sample_format", "setting"), [("S24_3LE", ""), ("S32_LE", 'sample_format = "int16"')]
)
def test_dead_wide_input_is_a_fault_and_gives_no_frame(
    sample_format, setting, sound_card, config, data
):
    sound_card.configure([SILENCE, SILENCE - 0.01], sample_format, is_card_0=False, speed=10)
    config.write_text(f"[microphone]\n{setting}")
    with run_service_process("capture"):
        wait_until(lambda: "dead microphone" in read_capture_state(data))
        finding = run_doctor()["microphone"]
    assert finding["verdict"] == "fault" and "constant signal" in finding["detail"]
    assert not list(data.glob("spool/*/*"))


def read_capture_state(data):
    return "".join(path.read_text() for path in data.glob("capture.json"))


def test_running_capture_filters_before_resampling_and_reports_to_doctor(sound_card, data):
    signal = make_tone(1000) + make_tone(12_000)
    sound_card.configure([signal, signal], speed=max(1, round(10 / TIMEOUT_SCALE)))
    with run_service_process("capture", stderr=subprocess.PIPE, text=True) as capture:
        wait_until(lambda: "listening" in read_capture_state(data))
        # On a slow machine, `doctor` can time out before capture has measured its input.
        findings = wait_until(lambda: "inputs" in (findings := run_doctor()) and findings)
        capture.terminate()
        log_lines = capture.stderr.read().splitlines()
    assert findings["microphone"]["detail"] == "default, 48000 Hz, 2 channels, int32, -23 dBFS"
    assert set(findings["inputs"]["detail"].split(", ")) == {"default", "i2s"}
    assert len(log_lines) == 1 and "Capturing from default" in log_lines[0]
    message = decode_message(read_batch(Spool(data / "spool/capture").list_batches()[0])[0])
    levels = Frame.unpack(0, message.seconds, message.features)["mean_db"]
    # Without a filter, 12 kHz would alias to 4 kHz at the level of the 1 kHz tone.
    assert levels[levels.argmax() + 5 :].max() < levels.max() - 70


@pytest.mark.parametrize(
    ("error_number", "is_card_0", "setting", "expected_text"),
    [
        (errno.EBUSY, True, "", "'default' is busy"),
        (errno.EBUSY, False, 'device = "I2S"', "'i2s' is busy"),
        (errno.EACCES, False, "", "'i2s' cannot be opened: permission denied"),
    ],
)
def test_busy_or_forbidden_card_is_not_reported_as_absent(
    error_number, is_card_0, setting, expected_text, sound_card, config
):
    sound_card.configure([SILENCE], is_card_0=is_card_0, errno=error_number)
    config.write_text(f"[microphone]\n{setting}")
    assert expected_text in run_roomtone("capture", exit_code=1).stderr
    assert run_json("status", exit_code=1)["microphone"] == "microphone unavailable"


def test_device_is_selected_by_name_after_renumbering(monkeypatch):
    inputs = [{"name": "vc4-hdmi (hw:0,0)"}, {"name": "USB PnP Sound Device: Audio (hw:3,0)"}]
    monkeypatch.setattr(devices, "list_input_devices", lambda: inputs)
    assert devices.select_device("usb pnp sound device: audio (hw:1,0)") == inputs[1]


def test_hardware_inputs_are_listed_from_procfs(tmp_path, monkeypatch):
    (tmp_path / "cards").write_text(
        " 0 [vc4hdmi        ]: vc4-hdmi - vc4-hdmi\n                      vc4-hdmi\n"
        " 1 [Device         ]: USB-Audio - USB PnP Sound Device\n                      C-Media\n"
    )
    (tmp_path / "pcm").write_text(
        "00-00: MAI PCM i2s-hifi-0 : MAI PCM i2s-hifi-0 : playback 1\n"
        "01-00: USB Audio : USB Audio : playback 1 : capture 1\n"
    )
    monkeypatch.setattr(alsa, "_PROC_DIRECTORY", tmp_path)
    hardware_names = [name for name in alsa.list_device_names() if "(hw:" in name]
    assert hardware_names == ["USB PnP Sound Device: USB Audio (hw:1,0)"]
