"""A virtual microphone: real PortAudio and ALSA, reading from a named pipe."""

import fcntl
import itertools
import os
import struct
import termios
import threading
import time
from contextlib import contextmanager

import numpy as np

from roomtone_device.features.frame import SAMPLE_RATE
from tests.support.commands import wait_until

_BLOCK_SAMPLES = 1024

_ALSA_CONFIG_TEMPLATE = """pcm.default {{
    type file; format raw; file "/dev/null"; infile "{pipe}"
    slave.pcm {{ type null }}
}}
"""


class VirtualMicrophone:
    """An input device for processes started with `environment`. It stalls while nothing plays."""

    def __init__(self, directory):
        self._config_path, self._pipe_path = directory / "alsa.conf", directory / "microphone.pipe"
        os.mkfifo(self._pipe_path)
        # Kept open, because without a writer ALSA delivers invalid samples at full speed.
        self._pipe = os.open(self._pipe_path, os.O_RDWR | os.O_NONBLOCK)
        self.environment = {"ALSA_CONFIG_PATH": str(self._config_path)}
        self.plug_in()

    def plug_in(self):
        self._config_path.write_text(_ALSA_CONFIG_TEMPLATE.format(pipe=self._pipe_path))

    def unplug(self):
        self._config_path.write_text("pcm.default { type hw; card 31 }")

    def misconfigure(self):
        self._config_path.write_text("")

    def play(self, samples, speed=None):
        """Write whole blocks of `samples` at `speed` times real time, or unthrottled."""
        self.play_blocks(split_into_pcm_blocks(samples), speed)

    def play_blocks(self, blocks, speed=None):
        start_time = time.monotonic()
        for index, block in enumerate(blocks):
            if speed:
                deadline = start_time + index * _BLOCK_SAMPLES / SAMPLE_RATE / speed
                time.sleep(max(0, deadline - time.monotonic()))
            wait_until(lambda block=block: self._try_write_block(block), interval_seconds=0.002)

    def play_in_background(self, samples, speed=6):
        """Play `samples` in a loop while the context is active, dropping unread blocks."""
        blocks = itertools.cycle(split_into_pcm_blocks(samples))
        interval_seconds = _BLOCK_SAMPLES / SAMPLE_RATE / speed
        return _repeat_in_thread(lambda: self._try_write_block(next(blocks)), interval_seconds)

    def prevent_stall(self, blocks):
        """Play one block of the iterator `blocks` each second while the context is active."""
        return _repeat_in_thread(lambda: self.play_blocks(itertools.islice(blocks, 1)), 1)

    def _try_write_block(self, block):
        """Write `block` unless the pipe is full. ALSA would pad a partial block."""
        try:
            return os.write(self._pipe, block)
        except BlockingIOError:
            return False

    def wait_until_read(self):
        wait_until(lambda: not self._count_unread_bytes())

    def _count_unread_bytes(self):
        return struct.unpack("i", fcntl.ioctl(self._pipe, termios.FIONREAD, bytes(4)))[0]

    def close(self):
        os.close(self._pipe)


@contextmanager
def _repeat_in_thread(function, interval_seconds):
    stop_event = threading.Event()

    def repeat_calls():
        while not stop_event.wait(interval_seconds):
            function()

    (thread := threading.Thread(target=repeat_calls)).start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()


def split_into_pcm_blocks(samples):
    pcm = (np.clip(samples, -1, 1) * 32767).astype("<i2")
    return pcm[: len(pcm) // _BLOCK_SAMPLES * _BLOCK_SAMPLES].reshape(-1, _BLOCK_SAMPLES)
