"""The parent's interface to the decoder worker. It imports neither numpy nor PyAV."""

import select
import signal
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from roomtone_device.audio.errors import UnreadableAudioError
from roomtone_device.ingest.decoder_protocol import (
    DecodeRequest,
    EndReply,
    ErrorReply,
    FrameReply,
    Reply,
    SilenceReply,
    TagsReply,
)
from roomtone_device.system.processes import (
    PIPE_BYTES,
    build_module_command,
    kill_process,
    start_process,
)
from roomtone_device.timestamps.tags import Tags

COMMAND = build_module_command("roomtone_device.ingest.decoder_worker")
# A reply needs seconds of CPU time on a Pi, and a busy one gives the low-priority worker little.
REPLY_TIMEOUT_SECONDS = 300
_POLL_INTERVAL_SECONDS = 0.5
_REPLY_DECODER: msgspec.json.Decoder[Reply] = msgspec.json.Decoder(Reply)


class DecoderProcessError(Exception):
    """The worker crashed or timed out."""


class DecoderProcess:
    """Starts the worker at the first request, and reuses it until `close`."""

    def __init__(self, *, on_wait: Callable[[], None] = lambda: None) -> None:
        """Set `on_wait`, which is called at least twice a second in a wait and may raise."""
        self._on_wait = on_wait
        self._process: subprocess.Popen[bytes] | None = None
        self._buffer = bytearray()
        self._path = Path()
        self._active_request: DecodeRequest | None = None
        self._has_read_reply = False
        self._file_version: tuple[int, ...] = ()
        self.has_completed_frames = False

    def has_prefetched(self, path: Path) -> bool:
        """Return whether an unread request is decoding the current content of `path`."""
        request = self._active_request
        return bool(
            request
            and (request.path, request.with_frames) == (bytes(path), True)
            and not self._has_read_reply
            and self._file_version == _get_file_version(path)
        )

    def submit_file(self, path: Path, *, with_frames: bool, shares_cores: bool = False) -> None:
        """Start decoding `path`, cancelling any other request."""
        request = DecodeRequest(bytes(path), with_frames, shares_cores)
        if self._active_request or (self._process and self._process.poll() is not None):
            self.close()
        self._process = self._process or start_process(COMMAND, buffered=False)
        self._path, self._active_request, self._has_read_reply = path, request, False
        self._file_version, self.has_completed_frames = _get_file_version(path), False
        assert self._process.stdin
        with suppress(BrokenPipeError):  # The next read detects that the worker exited.
            self._process.stdin.write(msgspec.json.encode(request) + b"\n")

    def read_tags(self) -> Tags:
        """Return the tags of the submitted file. Call it once, before `read_frame`."""
        reply = self._read_reply()
        assert isinstance(reply, TagsReply) and self._active_request
        if not self._active_request.with_frames:
            self._active_request = None
        return reply.tags

    def read_frame(self) -> FrameReply | EndReply:
        while isinstance(reply := self._read_reply(), SilenceReply):
            self._on_wait()
        assert not isinstance(reply, TagsReply)
        if isinstance(reply, EndReply):
            self._active_request, self.has_completed_frames = None, True
        return reply

    def close(self) -> None:
        if self._process:
            kill_process(self._process)
        self._process, self._buffer, self._active_request = None, bytearray(), None

    def _read_reply(self) -> TagsReply | FrameReply | SilenceReply | EndReply:
        """Return the next reply, or raise UnreadableAudioError or DecoderProcessError."""
        self._has_read_reply = True
        while (line_end := self._buffer.find(b"\n")) < 0:
            self._fill_buffer()
        reply = _REPLY_DECODER.decode(self._buffer[:line_end])
        del self._buffer[: line_end + 1]
        if isinstance(reply, ErrorReply):
            self._active_request = None
            raise UnreadableAudioError(self._path, reply.reason)
        return reply

    def _fill_buffer(self) -> None:
        assert self._process and self._process.stdout
        output = self._process.stdout
        for _ in range(round(REPLY_TIMEOUT_SECONDS / _POLL_INTERVAL_SECONDS)):
            self._on_wait()
            if select.select([output], [], [], _POLL_INTERVAL_SECONDS)[0]:
                if data := output.read(PIPE_BYTES):
                    self._buffer += data
                    return
                exit_code = self._process.wait()
                cause = signal.strsignal(-exit_code) if exit_code < 0 else f"exit code {exit_code}"
                raise DecoderProcessError(f"crashed ({cause})")
        raise DecoderProcessError(f"timed out after {REPLY_TIMEOUT_SECONDS} s")


def _get_file_version(path: Path) -> tuple[int, ...]:
    try:
        stat_result = path.stat()
    except OSError:
        return ()
    return stat_result.st_ino, stat_result.st_size, stat_result.st_ctime_ns
