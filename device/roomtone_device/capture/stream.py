"""The microphone's input stream, which PortAudio delivers as blocks of bytes."""

import ctypes
import queue
import signal
import threading
from ctypes.util import find_library
from typing import Any, NamedTuple

from roomtone_device.capture import devices
from roomtone_device.capture.errors import MICROPHONE_UNAVAILABLE, MicrophoneError
from roomtone_device.capture.portaudio import discard_native_stderr, load_sounddevice
from roomtone_device.features.frame import SAMPLE_RATE
from roomtone_device.settings import MicrophoneSettings
from roomtone_device.system import clock

_MIN_BLOCK_SAMPLES = 1024
# Each block wakes a thread. Above 16 kHz, longer blocks offset the cost of resampling.
_LONG_BLOCK_SECONDS = 0.128
_DRIVER_BUFFER_SECONDS = 0.5  # Tolerates scheduling delays.
# 50 s of 48 kHz stereo. A full queue blocks the callback, and the device reports an overflow.
_QUEUE_BYTES = 20_000_000
_OPEN_TIMEOUT_SECONDS = 30
_CLOSE_TIMEOUT_SECONDS = 2


class InputBlock(NamedTuple):
    data: bytes
    """Interleaved samples in the stream's format."""
    uptime: float
    after_overflow: bool


class InputStream:
    """An input stream that starts on construction.

    A blocked PortAudio call cannot be interrupted, so the process must end with `os._exit`.
    """

    def __init__(self, settings: MicrophoneSettings) -> None:
        signal.alarm(_OPEN_TIMEOUT_SECONDS)  # Terminates the process if the driver blocks.
        try:
            with discard_native_stderr():
                device = devices.select_device(settings.device)
                self.name: str = device["name"]
                self.format = devices.select_format(device, settings)
                self._open_device(device["index"])
        finally:
            signal.alarm(0)

    def drain_blocks(self) -> list[InputBlock]:
        """Remove and return the blocks queued since the last call."""
        return [self._blocks.get_nowait() for _ in range(self._blocks.qsize())]

    def close(self) -> None:
        close_thread = threading.Thread(target=self._stream.close, daemon=True)
        close_thread.start()
        self.drain_blocks()
        close_thread.join(_CLOSE_TIMEOUT_SECONDS)
        if close_thread.is_alive():
            raise MicrophoneError(
                "stalled",
                f"{self.name!r} did not close within {_CLOSE_TIMEOUT_SECONDS} s. Capture restarts.",
            )

    def _open_device(self, device_index: int) -> None:
        sounddevice = load_sounddevice()
        sample_rate, channel_count, sample_format = self.format
        block_samples = _MIN_BLOCK_SAMPLES
        if sample_rate > SAMPLE_RATE:
            block_samples *= round(sample_rate * _LONG_BLOCK_SECONDS / _MIN_BLOCK_SAMPLES)
        buffered_blocks = round(_DRIVER_BUFFER_SECONDS * sample_rate / block_samples)
        # PortAudio's default of four periods would deliver several blocks per read.
        ctypes.CDLL(find_library("portaudio")).PaAlsa_SetNumPeriods(buffered_blocks + 2)
        self._blocks: queue.Queue[InputBlock] = queue.Queue(
            _QUEUE_BYTES // (block_samples * self.format.stride_bytes)
        )
        try:
            self._stream = sounddevice.RawInputStream(
                sample_rate,
                block_samples,
                device_index,
                channel_count,
                sample_format,
                latency=buffered_blocks * block_samples / sample_rate,
                callback=self._enqueue_block,
                dither_off=True,  # Dither would make a dead input look like a quiet room.
            )
            self._stream.start()
        except sounddevice.PortAudioError as error:
            devices.check_devices_can_open([self.name])
            raise MicrophoneError(
                MICROPHONE_UNAVAILABLE,
                f"The microphone {self.name!r} failed to open with {self.format}: {error}. Correct "
                "or set microphone.sample_rate, microphone.channels and microphone.sample_format.",
            ) from None

    def _enqueue_block(self, data: Any, _frames: int, _time: Any, status: Any) -> None:
        self._blocks.put(InputBlock(bytes(data), clock.get_uptime(), status.input_overflow))
