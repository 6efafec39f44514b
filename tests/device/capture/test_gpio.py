"""The LED and the button, on gpiozero's mock pins."""

import subprocess
import sys
import threading

import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory

from roomtone.common.context import load_context
from roomtone.services.button import handle_button
from roomtone_device.capture import gpio, pause
from roomtone_device.capture.gpio import PressClassifier
from tests.support.audio_files import make_stepped_tone
from tests.support.commands import get_status, run_roomtone, start_process, wait_until
from tests.support.diaries import make_features, make_frame_messages, store_messages
from tests.support.in_process import invoke_json, invoke_roomtone

# Runs `roomtone`, printing each change of a pin and each opening and closing of the microphone.
TRACING_SCRIPT = """
from gpiozero.pins.mock import MockPin
from roomtone.cli.main import main
from roomtone_device.capture.stream import InputStream

def trace(owner, name, describe):
    original = getattr(owner, name)
    def call(*arguments):
        result = original(*arguments)
        if text := describe(result, *arguments):
            print(text, flush=True)
        return result
    setattr(owner, name, call)

trace(MockPin, "_change_state", lambda changed, pin, on: changed and f"{pin.info.name}={on:d}")
trace(InputStream, "_open_device", lambda *_: "opened")
trace(InputStream, "close", lambda *_: "closed")
main()
"""


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        ("-#-", ["click"]),
        ("-###-#-", ["click", "click"]),
        ("-####", ["hold"]),
        ("-############-#-", ["hold", "click"]),
        ("########-", []),
        ("#--####-", ["hold"]),
    ],
)
def test_presses_are_classified_by_duration(samples, expected):
    events = []
    classifier = PressClassifier(lambda: events.append("click"), lambda: events.append("hold"))
    for index, sample in enumerate(samples):
        classifier.process_sample(sample == "#", index * 0.5)
    assert events == expected


def test_click_adds_a_mark_and_hold_toggles_the_pause(config, data, monkeypatch):
    config.write_text("gpio.button_pin = 17")
    store_messages(data, make_frame_messages(make_features(("Home", 1))))
    monkeypatch.setenv("GPIOZERO_PIN_FACTORY", "mock")
    monkeypatch.setattr(Device, "pin_factory", factory := MockFactory())
    sampled, process_sample = threading.Event(), PressClassifier.process_sample
    monkeypatch.setattr(
        PressClassifier, "process_sample", lambda *args: (process_sample(*args), sampled.set())
    )

    def press_button(hold_seconds):
        monkeypatch.setattr(gpio, "HOLD_SECONDS", hold_seconds)
        for drive in (pin.drive_high, pin.drive_low, pin.drive_high):
            drive()
            for _ in range(3):  # The first sample may predate the change.
                sampled.clear()
                wait_until(sampled.is_set, interval_seconds=0.01)

    with handle_button(load_context(config, data)):
        pin = factory.pin(17)
        press_button(hold_seconds=0)
        assert pause.get_pause_end(data / "paused") == pause.INDEFINITE
        press_button(hold_seconds=1e9)
        assert (data / "paused").exists()
        press_button(hold_seconds=0)
        assert not (data / "paused").exists()
    assert len(invoke_json("marks")) == 1


def test_led_is_lit_from_before_the_microphone_opens_until_it_has_closed(
    microphone, config, monkeypatch, tmp_path
):
    config.write_text("gpio.led_pin = 27")
    monkeypatch.setenv("GPIOZERO_PIN_FACTORY", "mock")
    command, trace_path = [sys.executable, "-c", TRACING_SCRIPT], tmp_path / "trace"
    expected = []

    def expect_lines(*lines):
        expected.extend(lines)
        wait_until(lambda: len(trace_path.read_text().split()) >= len(expected))
        assert trace_path.read_text().split() == expected

    with trace_path.open("w") as trace, microphone.play_in_background(make_stepped_tone(5)):
        with start_process([*command, "capture"], stdout=trace) as capture:
            expect_lines("GPIO27=1", "opened")
            invoke_roomtone("pause")
            expect_lines("closed", "GPIO27=0")
            invoke_roomtone("resume")
            expect_lines("GPIO27=1", "opened")
            capture.terminate()
        expect_lines("GPIO27=0")
        doctor = subprocess.run([*command, "doctor"], capture_output=True, text=True)
    assert doctor.stdout.split()[:3] == ["GPIO27=1", "opened", "GPIO27=0"]


@pytest.mark.parametrize("setting", ["led_pin", "button_pin"])
def test_nothing_is_recorded_if_a_pin_cannot_be_opened(setting, microphone, config, monkeypatch):
    config.write_text(f"gpio.{setting} = 27")
    monkeypatch.setenv("GPIOZERO_PIN_FACTORY", "absent")
    assert "Capturing" not in run_roomtone("capture", exit_code=1).stderr
    status = get_status()
    assert status["microphone"] == "GPIO unavailable"
    assert f"gpio.{setting} = 0" in status["problems"][0]


def test_capture_without_pins_imports_no_gpio_library(microphone):
    microphone.unplug()
    command = [sys.executable, "-X", "importtime", "-m", "roomtone", "capture"]
    log = subprocess.run(command, capture_output=True, text=True).stderr
    assert "capture.gpio" in log and "gpiozero" not in log and "services.button" not in log


@pytest.mark.parametrize(
    ("settings", "message"),
    [("led_pin = 40", "must be 2 to 27, not 40"), ("led_pin = 4\nbutton_pin = 4", "must differ")],
)
def test_invalid_pins_are_rejected(settings, message, config):
    config.write_text(f"[gpio]\n{settings}")
    assert message in invoke_roomtone("status", exit_code=1)
