"""Ingestion of files into messages, with the real decoder process and file cache."""

import os
import time
from copy import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from roomtone_device.ingest import file_times
from roomtone_device.ingest.decoder_process import DecoderProcess, DecoderProcessError
from roomtone_device.settings import DirectorySettings
from tests.support import audio_files
from tests.support.audio_files import encode_wav, make_stepped_tone, write_test_file

START_TIME = datetime(2025, 3, 17, 9, tzinfo=UTC).timestamp()


def test_frames_are_sent_between_reading_and_final_status(harness):
    upload = harness.ingest_file("20250317_090000.wav", encode_wav(make_stepped_tone(70)))
    reading, *frames, last = harness.sent
    assert (reading.state, last) == ("reading", upload)
    assert (upload.state, upload.seconds, upload.source) == ("done", 70, "pocket")
    assert [(frame.origin, frame.offset, frame.seconds) for frame in frames] == [
        (START_TIME, 0, 60),
        (START_TIME, 60, 10),
    ]


def test_duplicate_is_not_decoded_but_reports_its_start_time(harness):
    first = harness.ingest_file("REC001.WAV", encode_wav(make_stepped_tone(2)))
    copy = harness.ingest_file("20250317_090000.wav", encode_wav(make_stepped_tone(2)))
    assert harness.sent == [copy]
    assert (copy.state, copy.recording, copy.start) == ("duplicate", first.recording, START_TIME)
    assert harness.ingest_file("REC001.WAV", mtime=time.time()).state == "done"
    assert not harness.frames


def test_start_time_is_resolved_again_when_settings_or_sidecar_change(harness):
    assert harness.ingest_file("17-03-25 09.00.wav", encode_wav(make_stepped_tone(2))).start is None
    assert harness.ingest_file("17-03-25 09.00.wav").start is None
    assert not harness.sent
    settings = DirectorySettings(pattern="%d-%m-%y %H.%M", zone="Asia/Tokyo")
    assert (
        harness.ingest_file("17-03-25 09.00.wav", settings=settings).start == START_TIME - 9 * 3600
    )
    write_test_file(
        harness.directory / "17-03-25 09.00.wav.start", "\ufeff2025-03-17T09:00:00Z\r\n".encode()
    )
    assert harness.ingest_file("17-03-25 09.00.wav", settings=settings).start == START_TIME
    assert not harness.frames


def test_sidecar_that_is_not_utf8_is_reported(harness):
    write_test_file(harness.directory / "a.wav.start", "2025-03-17 09:00".encode("utf-16"))
    upload = harness.ingest_file("a.wav", encode_wav(make_stepped_tone(2)))
    assert (upload.state, upload.start) == ("done", None)
    assert "a.wav.start was ignored: byte 0xff is not valid UTF-8" in upload.reason


def test_appended_file_replaces_its_recording_but_reused_name_does_not(harness):
    original = harness.ingest_file(
        "REC001.WAV", encode_wav(make_stepped_tone(9)[:50_000], chunks_after=[(b"note", b"x" * 99)])
    )
    extended = harness.ingest_file("REC001.WAV", encode_wav(make_stepped_tone(9)))
    assert {message.replaces for message in (harness.sent[0], harness.sent[-1])} == {
        original.recording
    }
    harness.ingest_file("REC001.WAV", encode_wav(make_stepped_tone(12, seed=1)))
    assert harness.sent[-1].replaces == ""
    assert (
        harness.ingest_file("kept.wav", encode_wav(make_stepped_tone(9))).recording
        == extended.recording
    )
    assert harness.sent[-1].state == "duplicate"


def test_preallocated_copy_is_replaced_when_complete(harness):
    content = encode_wav(make_stepped_tone(9))
    incomplete = harness.ingest_file("a.wav", content[:100_000].ljust(len(content), b"\0"))
    harness.ingest_file("a.wav", content)
    assert harness.sent[-1].replaces == incomplete.recording


def test_mostly_preallocated_file_is_replaced_only_by_its_own_audio(harness):
    content = encode_wav(make_stepped_tone(60))
    incomplete = content[:40_000].ljust(len(content), b"\0")
    first = harness.ingest_file("a.wav", incomplete)
    assert harness.ingest_file("a.wav", content).state == "done"
    assert harness.sent[-1].replaces == first.recording
    harness.ingest_file("b.wav", content[:50_000].ljust(len(content), b"\0"))
    harness.ingest_file("b.wav", encode_wav(make_stepped_tone(60, seed=1)))
    assert {getattr(message, "replaces", "") for message in harness.sent} == {""}


@pytest.mark.parametrize(
    ("container_format", "codec"),
    [("wav", "pcm_s16le"), ("wav", "pcm_u8"), ("wav", "pcm_mulaw"), ("mp3", "libmp3lame")],
)
def test_files_that_share_only_digital_silence_are_different_recordings(
    container_format, codec, harness
):
    for seed in (0, 1):
        burst = make_stepped_tone(1, seed)
        samples = np.concatenate([burst, np.zeros(100 * len(burst), np.float32), burst])
        upload = harness.ingest_file(
            "a", audio_files.encode_audio(samples, container_format, codec)
        )
    assert (upload.state, harness.sent[-1].replaces) == ("done", "")


def test_unrelated_file_does_not_inherit_the_recordings_of_a_failed_one(harness, monkeypatch):
    def raise_error(*arguments):
        raise DecoderProcessError("crashed")

    first = harness.ingest_file("a.wav", encode_wav(make_stepped_tone(9)[:50_000]))
    with monkeypatch.context() as patch:
        patch.setattr(DecoderProcess, "read_frame", raise_error)
        failed = harness.ingest_file("a.wav", encode_wav(make_stepped_tone(9)))
    assert (failed.state, harness.sent[-1].replaces) == ("failed", first.recording)
    harness.ingest_file("a.wav", encode_wav(make_stepped_tone(12, seed=1)))
    assert {getattr(message, "replaces", "") for message in harness.sent} == {"", failed.recording}


def test_append_after_interrupted_ingest_replaces_both_recordings(harness):
    def raise_interrupt(fraction):
        raise KeyboardInterrupt

    first = harness.ingest_file("a.wav", encode_wav(make_stepped_tone(9)[:50_000]))
    with pytest.raises(KeyboardInterrupt):
        harness.ingest_file(
            "a.wav", encode_wav(make_stepped_tone(9)[:90_000]), progress=raise_interrupt
        )
    second = harness.ingester.file_cache.get_entry(harness.directory / "a.wav").content
    harness.ingest_file("a.wav", encode_wav(make_stepped_tone(9)))
    assert {message.replaces for message in harness.sent[-2:]} == {
        first.recording,
        second.recording,
    }


def test_small_file_is_sent_in_one_batch(harness):
    batches = []
    harness.ingester = replace(harness.ingester, send=batches.append)
    harness.ingest_file("a.wav", encode_wav(make_stepped_tone(2)))
    [[first_status, frame, last_status]] = batches
    assert (first_status.state, frame.seconds, last_status.state) == ("reading", 2, "done")


def test_preserved_mtime_is_the_end_time(harness):
    upload = harness.ingest_file(
        "REC001.WAV", encode_wav(make_stepped_tone(70)), mtime=START_TIME + 70
    )
    assert (upload.start, upload.start_from) == (START_TIME, "mtime")
    assert {frame.origin for frame in harness.frames} == {START_TIME}


def test_copy_time_is_not_used_as_start_time(harness, monkeypatch):
    path = write_test_file(harness.directory / "REC001.WAV", encode_wav(make_stepped_tone(2)))
    assert file_times._get_birth_time(path) in (None, pytest.approx(time.time(), abs=30))
    assert harness.ingest_file("REC001.WAV").start is None
    # Simulate a file that was copied long ago and renamed recently.
    monkeypatch.setattr(file_times, "_get_birth_time", lambda path: START_TIME)
    assert harness.ingest_file("REC001.WAV", mtime=START_TIME + 20).start is None
    # The write time equals the duration, so the file was recorded in place.
    assert (
        harness.ingest_file(
            "REC002.WAV", encode_wav(make_stepped_tone(70)), mtime=START_TIME + 71
        ).start
        == START_TIME + 1
    )


def test_failed_upload_is_reingested_when_content_changes(harness):
    empty, other = harness.ingest_file("a.wav", b""), harness.ingest_file("b.wav", b"")
    assert (empty.state, other.state) == ("failed", "failed")
    assert empty.recording != other.recording
    assert "no audio samples" in harness.ingest_file("c.wav", encode_wav([])).reason
    assert len(harness.ingester.file_cache.list_failed_paths()) == 3
    assert harness.ingest_file("a.wav", encode_wav(make_stepped_tone(2))).state == "done"
    assert harness.sent[-1].replaces == empty.recording


def test_non_utf8_path_is_escaped(harness):
    upload = harness.ingest_file(
        os.fsdecode(b"caf\xe9/\xff\n20250317_090000.wav"), encode_wav(make_stepped_tone(2))
    )
    assert (upload.state, upload.start, upload.source) == ("done", START_TIME, "caf\\xe9")


def test_different_serial_numbers_give_different_sources(harness):
    comment = "Recorded at 09:00:00 17/03/2025 (UTC) by AudioMoth 24F319045FDB7A5{} at low gain."
    sources = {
        harness.ingest_file(
            f"{index}.WAV",
            audio_files.encode_audio(make_stepped_tone(1), tags={"comment": comment.format(index)}),
        ).source
        for index in (1, 2)
    }
    assert sources == {"pocket 24F319045FDB7A51", "pocket 24F319045FDB7A52"}
