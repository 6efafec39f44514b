"""Keeps control codes in names from reaching the terminal, whichever message contains them."""

import io
import sys
from typing import TextIO

from roomtone.common.text import remove_control_codes


class _SanitizedStream(io.TextIOWrapper):
    def __init__(self, stream: io.TextIOWrapper) -> None:
        super().__init__(
            stream.buffer,
            stream.encoding,
            stream.errors,
            line_buffering=stream.line_buffering,
            write_through=stream.write_through,
        )
        self.original = stream

    def write(self, text: str) -> int:
        super().write(remove_control_codes(text))
        return len(text)


def sanitize_standard_streams() -> None:
    """Replace control codes in all text that is written to sys.stdout and sys.stderr."""
    for name in ("stdout", "stderr"):
        if isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            setattr(sys, name, _SanitizedStream(stream))


def get_styled_stream(stream: TextIO) -> TextIO:
    """Return `stream` without the filter, for styled text whose names are already sanitized."""
    stream.flush()
    return stream.original if isinstance(stream, _SanitizedStream) else stream
