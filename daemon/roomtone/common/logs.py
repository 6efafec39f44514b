"""The log format, the debug level, and rate limiting of repeated warnings."""

import logging
import os
import sys
import time

from roomtone.common.text import sanitize_text

_REPEAT_INTERVAL_SECONDS = 600
_MAX_DISTINCT_WARNINGS = 100


def configure_logging(process_name: str) -> None:
    """Log to stderr, prefixing each line with a timestamp and `process_name`."""
    handler = logging.StreamHandler()
    handler.addFilter(_RateLimitFilter())
    timestamp_format = "" if _is_stderr_journal() else "%(asctime)s "
    logging.basicConfig(
        level=logging.INFO,
        format=f"{timestamp_format}{process_name}: %(message)s",
        datefmt="%Y-%m-%dT%H:%M:%S%z",
        handlers=[handler],
        force=True,
    )


def enable_debug_logging() -> None:
    """Enable the DEBUG level for roomtone's own loggers, but not for those of libraries."""
    for package_name in ("roomtone", "roomtone_device"):
        logging.getLogger(package_name).setLevel(logging.DEBUG)


def _is_stderr_journal() -> bool:
    """Return whether stderr is connected to journald, which adds its own timestamps.

    JOURNAL_STREAM is inherited by processes whose stderr is redirected, so its device and inode
    numbers must be compared with those of stderr; see systemd.exec(5).
    """
    if not (journal_stream := os.environ.get("JOURNAL_STREAM")):
        return False
    stderr_stat = os.fstat(sys.stderr.fileno())
    return journal_stream == f"{stderr_stat.st_dev}:{stderr_stat.st_ino}"


class _RateLimitFilter(logging.Filter):
    """Sanitizes messages and drops repeated warnings, to limit SD card writes during a fault."""

    def __init__(self) -> None:
        super().__init__()
        self._emit_times: dict[str, float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = sanitize_text(record.getMessage()), ()
        if record.levelno < logging.WARNING:
            return True
        now = time.monotonic()
        self._emit_times = {
            message: emit_time
            for message, emit_time in self._emit_times.items()
            if now - emit_time < _REPEAT_INTERVAL_SECONDS
        }
        if record.msg in self._emit_times or len(self._emit_times) >= _MAX_DISTINCT_WARNINGS:
            return False
        self._emit_times[record.msg] = now
        return True
