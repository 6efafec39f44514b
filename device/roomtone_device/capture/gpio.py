"""The recording LED and the button, on a Raspberry Pi's GPIO pins. Neither loads unless set."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, closing, contextmanager
from typing import Any
lazy import tempfile

lazy import gpiozero

from roomtone_device.capture.errors import MicrophoneError

log = logging.getLogger(__name__)

HOLD_SECONDS = 1.5
# Polling also debounces. With edge detection, lgpio would wake 2,000 times a second.
_POLL_INTERVAL_SECONDS = 0.05


@contextmanager
def open_led(pin: int) -> Iterator[Callable[[bool], None]]:
    """Yield a function that switches the LED on `pin`, which starts and ends off. 0 is no LED."""
    if not pin:
        yield lambda _: None
        return
    with closing(_open_device("led_pin", pin, lambda: gpiozero.LED(pin))) as led:
        try:
            yield lambda is_lit: led.on() if is_lit else led.off()
        finally:
            led.off()


class PressClassifier:
    """Calls `on_click` at the end of a short press, and `on_hold` once during a long one."""

    def __init__(self, on_click: Callable[[], object], on_hold: Callable[[], object]) -> None:
        self._on_click, self._on_hold = on_click, on_hold
        self._press_time: float | None = None
        # A button that is stuck, or held through a restart, must not resume the microphone.
        self._is_awaiting_release = True

    def process_sample(self, is_pressed: bool, monotonic_time: float) -> None:
        if not is_pressed:
            is_click = self._press_time is not None
            self._press_time, self._is_awaiting_release = None, False
            if is_click:
                self._on_click()
        elif self._press_time is None:
            self._press_time = None if self._is_awaiting_release else monotonic_time
        elif monotonic_time - self._press_time >= HOLD_SECONDS:
            self._press_time, self._is_awaiting_release = None, True
            self._on_hold()


@contextmanager
def poll_button(pin: int, classifier: PressClassifier) -> Iterator[None]:
    """Pass the state of the button between `pin` and ground to `classifier`, from a thread."""
    stop_event = threading.Event()

    def poll_pin() -> None:
        while not stop_event.is_set():
            try:
                classifier.process_sample(button.is_active, time.monotonic())
            except Exception:  # Later presses must still work.
                log.exception("Cannot handle the button on GPIO %d.", pin)
            time.sleep(_POLL_INTERVAL_SECONDS)

    with closing(
        _open_device("button_pin", pin, lambda: gpiozero.InputDevice(pin, pull_up=True))
    ) as button:
        (thread := threading.Thread(target=poll_pin, name="button")).start()
        try:
            yield
        finally:
            stop_event.set()
            thread.join()


def _open_device(setting: str, pin: int, create_device: Callable[[], Any]) -> Any:
    """Return `create_device()`, or raise MicrophoneError: nothing is recorded without it."""
    # Otherwise gpiozero hides lgpio's error, and tries drivers that the sandbox denies.
    os.environ.setdefault("GPIOZERO_PIN_FACTORY", "lgpio")
    try:
        # Importing lgpio creates and opens a named pipe in the working directory.
        with tempfile.TemporaryDirectory() as directory, chdir(directory):
            return create_device()
    except ImportError as error:
        reason, hint = str(error), "Install the extra `gpio`, as docs/pi.md shows"
    except Exception as error:  # lgpio's errors derive from Exception directly.
        reason, hint = str(error), "Check that the pin is free and this account is in group gpio"
    raise MicrophoneError(
        "GPIO unavailable",
        f"Nothing is recorded, because GPIO {pin} cannot be opened: {reason}. "
        f"{hint}, or set gpio.{setting} = 0.",
    )
