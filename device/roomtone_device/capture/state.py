"""The state in capture.json, which capture reads at its next start and `status` reports."""

from contextlib import suppress
from copy import replace
from pathlib import Path

import msgspec
from msgspec import Struct, field

from roomtone_device.system.files import write_atomically
from roomtone_device.timestamps.timebase import Timebase

LISTENING = "listening"
STOPPED = "stopped"
NOT_IN_USE = "not in use"


class CaptureState(Struct):
    condition: str = field(default=STOPPED, name="condition")
    """`LISTENING`, or the cause of the current gap."""
    fault: str = field(default="", name="fault")
    """The microphone's error message, including the next step."""
    expected_from: float = field(default=0, name="expected_from")
    """The Unix time from which frames are expected."""
    last_frame_at: float | None = field(default=None, name="last_frame_at")
    timebase: Timebase = field(default_factory=Timebase, name="timebase")


def load_state(path: Path) -> CaptureState | None:
    """Return the state in `path`, or None if the file is missing or corrupt."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=CaptureState)
    except FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError:
        return None


def save_state(path: Path, state: CaptureState) -> None:
    content = msgspec.json.encode(state)
    try:
        write_atomically(path, content)
    except OSError:
        # On a full disk, overwrite the allocated block. Capture continues even if that fails.
        with suppress(OSError), path.open("r+b") as file:
            file.write(content)
            file.truncate()


def is_microphone_in_use(state: CaptureState | None) -> bool:
    return state is not None and state.condition != NOT_IN_USE


def mark_not_in_use(path: Path) -> None:
    """Record that capture is disabled, so that `status` does not report missing frames."""
    if state := load_state(path):
        save_state(path, replace(state, condition=NOT_IN_USE, fault=""))
