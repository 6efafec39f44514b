"""The actions of the recorder's button: a click adds a mark, and a hold pauses or resumes."""

import logging
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from roomtone.common.context import AppContext, build_child_command
from roomtone.common.recorder_time import get_current_time
from roomtone_device.capture import pause
from roomtone_device.capture.gpio import PressClassifier, poll_button

log = logging.getLogger(__name__)


@contextmanager
def handle_button(context: AppContext) -> Iterator[None]:
    """Act on the button during the block, and then wait until its marks are stored."""
    with ThreadPoolExecutor(max_workers=1) as executor:
        classifier = PressClassifier(
            on_click=lambda: executor.submit(_add_mark, context, get_current_time(context)),
            on_hold=lambda: _toggle_pause(context.data_directory.pause_path),
        )
        with poll_button(context.config.gpio.button_pin, classifier):
            yield


def _toggle_pause(pause_path: Path) -> None:
    if pause.get_pause_end(pause_path) is None:
        pause.start_pause(pause_path)
        log.info("Paused by the button.")
    else:
        pause.end_pause(pause_path)
        log.info("Resumed by the button.")


def _add_mark(context: AppContext, timestamp: float) -> None:
    """Run `roomtone mark` as a child, to keep the database libraries out of capture's memory."""
    time_text = datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="seconds")
    command = build_child_command(context, "mark", "--at", time_text)
    try:
        result = subprocess.run(command, capture_output=True, errors="replace", check=True)
        log.info("%s", result.stdout.strip())
    except subprocess.CalledProcessError as error:
        log.error("The mark at %s was not stored. %s", time_text, error.stderr.strip())
    except OSError as error:
        log.error("The mark at %s was not stored: %s.", time_text, error.strerror)
