"""Measures a few seconds of input for `doctor`.

A device opens only once, so a running capture measures on request, through two files.
"""

import logging
import time
from pathlib import Path

import msgspec
import numpy as np

from roomtone_device.audio.resampler import MonoResampler
from roomtone_device.capture.devices import list_input_devices
from roomtone_device.capture.paths import CapturePaths
from roomtone_device.capture.stream import InputBlock, InputStream
from roomtone_device.system.files import write_atomically

log = logging.getLogger(__name__)

_MEASUREMENT_SECONDS = 3
_POLL_INTERVAL_SECONDS = 0.1
_CLIPPING_AMPLITUDE = 0.999
_MAX_CLIPPED_FRACTION = 0.01
_MIN_AMPLITUDE = 1e-10


class InputReport(msgspec.Struct, frozen=True):
    device_name: str
    input_format: str
    all_device_names: list[str]
    fault: str
    """A sentence without its subject, then the next step. Empty for a healthy input."""
    level_dbfs: float | None


def measure_input(stream: InputStream) -> InputReport:
    time.sleep(_MEASUREMENT_SECONDS)
    return _create_report(stream, stream.drain_blocks())


def request_input_report(paths: CapturePaths, timeout_seconds: float) -> InputReport | None:
    """Return the report of the running capture, or None if it gives none in `timeout_seconds`."""
    paths.input_report.unlink(missing_ok=True)
    paths.input_request.touch()
    deadline = time.monotonic() + timeout_seconds
    while not paths.input_report.exists() and time.monotonic() < deadline:
        time.sleep(_POLL_INTERVAL_SECONDS)
    paths.input_request.unlink(missing_ok=True)
    return _load_report(paths.input_report)


class InputReporter:
    """Answers `request_input_report` from the blocks that capture reads."""

    def __init__(self, paths: CapturePaths, stream: InputStream) -> None:
        self._paths, self._stream = paths, stream
        self._blocks: list[InputBlock] = []
        self._deadline: float | None = None

    def process_blocks(self, blocks: list[InputBlock]) -> None:
        if not self._paths.input_request.exists():
            self._blocks, self._deadline = [], None
            return
        self._deadline = self._deadline or time.monotonic() + _MEASUREMENT_SECONDS
        self._blocks += blocks
        seconds = sum(self._stream.format.get_seconds(block.data) for block in self._blocks)
        if seconds < _MEASUREMENT_SECONDS and time.monotonic() < self._deadline:
            return
        report = _create_report(self._stream, self._blocks)
        self._blocks, self._deadline = [], None
        try:
            self._paths.input_request.unlink(missing_ok=True)
            write_atomically(self._paths.input_report, msgspec.json.encode(report))
        except OSError as error:
            log.warning("Cannot write the input report for `doctor`: %s.", error.strerror)


def _load_report(path: Path) -> InputReport | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=InputReport)
    except FileNotFoundError:
        return None


def _create_report(stream: InputStream, blocks: list[InputBlock]) -> InputReport:
    data, level_dbfs = b"".join(block.data for block in blocks), None
    if not data:
        fault = "opened, but delivered no samples. Plug it in again."
    elif stream.format.is_constant(data):
        fault = "delivers a constant signal. Unmute it, or raise its gain in `alsamixer`."
    else:
        resampler = MonoResampler()
        mono = np.concatenate([resampler.push(stream.format.create_frame(data)), resampler.flush()])
        level_dbfs = float(20 * np.log10(max(mono.std(), _MIN_AMPLITUDE)))
        fault = _find_signal_fault(stream, data, any(block.after_overflow for block in blocks))
    device_names = [device["name"] for device in list_input_devices()]
    return InputReport(stream.name, str(stream.format), device_names, fault, level_dbfs)


def _find_signal_fault(stream: InputStream, data: bytes, has_overflowed: bool) -> str:
    samples = stream.format.decode_samples(data)
    full_scale = 1 if samples.dtype.kind == "f" else 2 ** (8 * samples.itemsize - 1)
    channels = (samples / full_scale).reshape(-1, stream.format.channel_count)
    is_clipped = np.abs(channels[:, np.ptp(channels, axis=0) > 0]) > _CLIPPING_AMPLITUDE
    if (is_clipped.mean(axis=0) > _MAX_CLIPPED_FRACTION).any():
        return "is clipping. Lower its gain in `alsamixer`."
    if has_overflowed or stream.format.get_seconds(data) < _MEASUREMENT_SECONDS / 2:
        return "is losing samples. Try another USB port, and close other programs."
    return ""
