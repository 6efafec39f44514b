import os
import signal
import sys
from copy import replace

import pytest

from roomtone_device.ingest import decoder_process
from roomtone_device.ingest.ingester import MAX_ATTEMPTS
from tests.support.audio_files import encode_wav, make_stepped_tone, write_test_file
from tests.support.timeouts import TIMEOUT_SECONDS


@pytest.mark.parametrize(
    ("script", "timeout_seconds", "expected_text"),
    [
        ("import os; os.kill(os.getpid(), 9)", TIMEOUT_SECONDS, "crashed"),
        ("import time; time.sleep(1e6)", TIMEOUT_SECONDS / 120, "timed out"),
    ],
)
def test_decoder_crash_or_timeout_fails_only_that_file(
    script, timeout_seconds, expected_text, harness, monkeypatch, tmp_path
):
    harness.ingester.decoders.close()
    attempt_log = tmp_path / "tries"
    with monkeypatch.context() as patch:
        log_statement = f"print(file=open({str(attempt_log)!r}, 'a'), flush=True); "
        patch.setattr(
            decoder_process, "COMMAND", [sys.executable, "-S", "-c", log_statement + script]
        )
        patch.setattr(decoder_process, "REPLY_TIMEOUT_SECONDS", timeout_seconds)
        upload = harness.ingest_file("a.wav", encode_wav(make_stepped_tone(2)))
    assert upload.state == "failed"
    assert expected_text in upload.reason
    assert len(attempt_log.read_text()) == MAX_ATTEMPTS
    assert harness.ingest_file("b.wav", encode_wav(make_stepped_tone(3))).state == "done"


def test_ingest_is_retried_after_decoder_is_killed(harness):
    write_test_file(harness.directory / "a.wav", encode_wav(make_stepped_tone(2)))
    harness.ingester.decoders.close()
    harness.ingester.decoders.prefetch_files([harness.directory / "a.wav"])
    pids_to_kill = [harness.ingester.decoders._decoders[0]._process.pid]
    harness.ingester = replace(
        harness.ingester,
        on_wait=lambda: pids_to_kill and os.kill(pids_to_kill.pop(), signal.SIGKILL),
    )
    assert harness.ingest_file("a.wav").state == "done"
