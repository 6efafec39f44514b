"""Loads PortAudio, and keeps its diagnostics out of the log."""

import logging
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import ModuleType

from roomtone_device.capture.errors import MicrophoneError

log = logging.getLogger(__name__)

_STDERR_DESCRIPTOR = 2


@cache
def load_sounddevice() -> ModuleType:
    # PortAudio calls abort() if ALSA has no default device, so probe it in a subprocess first.
    probe_code = "import signal; signal.alarm(20); import sounddevice"
    if subprocess.run([sys.executable, "-P", "-c", probe_code], capture_output=True).returncode < 0:
        raise MicrophoneError(
            "no microphone",
            "No microphone was found: PortAudio crashed while listing devices. Plug one in, and "
            "check that `arecord -L` lists `default`; if not, correct "
            "~/.asoundrc or /etc/asound.conf.",
        )
    try:
        import sounddevice
    except OSError as error:
        raise MicrophoneError(
            "no PortAudio",
            f"The microphone needs PortAudio ({error}). Run `sudo apt install libportaudio2`.",
        ) from None
    module: ModuleType = sounddevice
    return module


@contextmanager
def discard_native_stderr() -> Iterator[None]:
    """Discard what PortAudio and ALSA print for each failed probe, unless debug logging is on."""
    if log.isEnabledFor(logging.DEBUG):
        yield
        return
    saved_descriptor = os.dup(_STDERR_DESCRIPTOR)
    try:
        with open(os.devnull, "wb") as null_file:  # noqa: PTH123
            os.dup2(null_file.fileno(), _STDERR_DESCRIPTOR)
        yield
    finally:
        os.dup2(saved_descriptor, _STDERR_DESCRIPTOR)
        os.close(saved_descriptor)
