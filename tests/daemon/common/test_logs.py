import os
import re
import subprocess
import sys

import pytest

LOGGING_SCRIPT = """
import logging
from roomtone.common.logs import configure_logging

configure_logging("detect")
for _ in range(2):
    logging.warning("Disk\\x1b%s", "full")
    logging.info("Retrying")
    logging.debug("Hidden")
"""
TIMESTAMP_PATTERN = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\+0000 "


@pytest.mark.parametrize("stream", ["file", "journal", "redirected from journal"])
def test_lines_are_sanitized_rate_limited_and_timestamped_outside_the_journal(
    stream, tmp_path, monkeypatch
):
    log_path = tmp_path / "log"
    with log_path.open("w") as log_file:
        log_stat = os.fstat(log_file.fileno())
        monkeypatch.delenv("JOURNAL_STREAM", raising=False)
        if stream != "file":
            inode = log_stat.st_ino + (stream != "journal")
            monkeypatch.setenv("JOURNAL_STREAM", f"{log_stat.st_dev}:{inode}")
        subprocess.run([sys.executable, "-c", LOGGING_SCRIPT], stderr=log_file, check=True)
    prefix = ("" if stream == "journal" else TIMESTAMP_PATTERN) + "detect: "
    assert re.fullmatch(f"{prefix}Disk full\n({prefix}Retrying\n){{2}}", log_path.read_text())
