import numpy as np
import pytest

from roomtone.pipeline.writer import open_writer
from roomtone.storage.runs import list_runs
from roomtone_device.audio.reader import read_samples
from roomtone_device.capture import archive
from roomtone_device.features.framer import compute_frame
from tests.support.audio_files import encode_audio
from tests.support.commands import run_json
from tests.support.diaries import (
    MONDAY,
    make_context,
    make_frame_messages,
    query_rows,
    store_messages,
)
from tests.support.in_process import invoke_json, invoke_roomtone
from tests.support.speech import SPOKEN_SAMPLES, make_spoken_minute


@pytest.fixture
def upload_path(tmp_path):
    path = tmp_path / "talk.wav"
    path.write_bytes(encode_audio(np.tile(make_spoken_minute(), 2)))
    invoke_roomtone("ingest", path, "--start", "2026-03-02T09:00")
    return path


def list_offsets():
    return [row["offset"] for row in run_json("conversations")]


def test_upload_is_measured_at_ingestion_and_identically_afterwards(data, upload_path):
    offsets, fingerprints = list_offsets(), query_rows(data, "SELECT * FROM fingerprints")
    samples = query_rows(data, "SELECT samples FROM span_samples")
    assert len(fingerprints) == 2
    assert offsets == pytest.approx([20, 80], abs=1)
    with open_writer(make_context(data)) as writer, writer.begin_transaction() as db:
        db.execute("DELETE FROM speech")
        db.execute("DELETE FROM conversations")
        db.execute("DELETE FROM fingerprints")
        writer.pipeline.update([run.span for run in list_runs(db)])
    assert query_rows(data, "SELECT samples FROM span_samples") != samples
    assert "Measured speech and fingerprints in 2" in invoke_roomtone("measure-speech")
    assert query_rows(data, "SELECT * FROM fingerprints") == fingerprints
    assert query_rows(data, "SELECT samples FROM span_samples") == samples
    assert list_offsets() == offsets
    assert "No frame" in invoke_roomtone("measure-speech")


def test_archive_is_measured_and_a_frame_without_audio_stays_not_measured(data):
    samples = make_spoken_minute()
    store_messages(data, make_frame_messages([compute_frame(samples).pack()] * 2))
    archive.write_audio(archive.get_audio_path(data / "audio", "run", 60), samples, MONDAY + 60)
    assert "stays not measured" in invoke_roomtone("measure-speech")
    assert list_offsets() == pytest.approx([80], abs=1)
    assert [row["speech_seconds"] for row in invoke_json("episodes")] == [None]


def test_clip_takes_a_conversation_and_can_mute_speech(upload_path, tmp_path):
    def read_clip(*arguments):
        invoke_roomtone("clip", *arguments, "-o", tmp_path / "clip.wav", "--force")
        return np.concatenate(list(read_samples(tmp_path / "clip.wav")))

    assert len(read_clip("c2")) / 16_000 == pytest.approx(20, abs=2)
    original, muted = read_clip("e1"), read_clip("e1", "--mute-speech")
    assert len(muted) == len(original)
    assert not muted.reshape(2, -1)[:, SPOKEN_SAMPLES].any()
    assert np.array_equal(muted[48_000:160_000], original[48_000:160_000])
    assert "no conversation c9" in invoke_roomtone("clip", "c9", exit_code=1)
