import re
import wave
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import roomtone
from roomtone.analysis.labels import read_labels
from roomtone.demo.synthetic import Visit, synthesize_audio
from tests.support.in_process import invoke_command, invoke_json
from tests.support.paths import REPOSITORY_ROOT
from tests.support.walk import write_wave

VISITS = [Visit("Library", 0, 720), Visit("Bus", 720, 1380), Visit("Library", 1380, 2100)]


@pytest.fixture(scope="module")
def walk_path(tmp_path_factory):
    return write_wave(tmp_path_factory.mktemp("api") / "walk.wav", synthesize_audio(VISITS, 0))


@pytest.fixture(scope="module")
def diary_path(walk_path):
    path, config_path = walk_path.with_name("diary"), walk_path.with_name("empty.toml")
    config_path.touch()
    options = "--data", path, "--config", config_path
    invoke_command("ingest", walk_path, "--start", "2026-03-02T09:00:00Z", *options)
    return path


def test_episodes_of_a_file_equal_those_of_the_diary(walk_path, diary_path, data):
    episodes = roomtone.find_episodes(walk_path)
    assert not data.exists()
    assert [episode.start for episode in episodes] == pytest.approx([0, 720, 1380], abs=30)
    assert episodes[0].place == episodes[2].place != episodes[1].place
    assert [(episode.start, episode.place, episode.confidence) for episode in episodes] == [
        (row["offset"], row["place"], row["confidence"])
        for row in invoke_json("episodes", "--since", "2026-01-01", "--data", diary_path)
    ]


@pytest.mark.parametrize("suffix", [".TextGrid", ".eaf", ".rttm", ".tsv"])
def test_diary_exports_annotation_formats(walk_path, diary_path, tmp_path, suffix):
    path = tmp_path / f"walk{suffix}"
    invoke_command("export", "--file", walk_path, "-o", path, "--data", diary_path)
    labels = read_labels(path)
    assert [label.end for label in labels] == pytest.approx([720, 1380, 2100], abs=30)
    assert labels[0].name == labels[2].name != labels[1].name


def test_array_gives_same_boundaries_as_its_file(walk_path):
    samples = np.fromfile(walk_path, "<i2", offset=44)
    assert roomtone.segment(samples, sample_rate=16_000) == roomtone.segment(walk_path) != []


def test_stereo_array_is_mixed_and_resampled_like_its_file(tmp_path):
    samples = np.random.default_rng(0).integers(-3000, 3000, (44_100 * 3, 2), np.int16)
    with wave.open(str(tmp_path / "stereo.wav"), "wb") as file:
        file.setparams((2, 2, 44_100, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    expected = pd.DataFrame(roomtone.compute_frames(tmp_path / "stereo.wav"))
    for array in (samples, samples.T / 32768):
        actual = pd.DataFrame(roomtone.compute_frames(array, sample_rate=44_100))
        pd.testing.assert_frame_equal(actual, expected, atol=1e-3)


@pytest.mark.parametrize(
    ("audio", "sample_rate", "message"),
    [
        (np.zeros(100), None, "needs a sample_rate"),
        (np.zeros(100), 16, "got 16"),
        (np.zeros(0), 16_000, "shape"),
        (np.zeros((100, 20)), 16_000, "at most 8 channels"),
        (np.full(100, 9000.0), 16_000, "peak of 9000"),
        (np.full(100, np.nan), 16_000, "peak of nan"),
        (np.zeros(100, np.int64), 16_000, "got int64"),
        ("walk.wav", 16_000, "is for an array"),
        ("walk.csv", None, "is a feature table"),
    ],
)
def test_invalid_audio_gives_error_message(audio, sample_rate, message):
    with pytest.raises(roomtone.RoomtoneError, match=message):
        roomtone.find_episodes(audio, sample_rate=sample_rate)


def test_blas_has_one_thread_during_a_call_only(walk_path):
    def get_thread_counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    counts = set()
    with threadpool_limits(2):
        roomtone.segment(walk_path, progress=lambda _: counts.update(get_thread_counts()))
        assert (counts, max(get_thread_counts())) == ({1}, 2)


def test_diary_queries_are_typed_and_filtered(diary_path, walk_path):
    with roomtone.open_diary(diary_path) as diary:
        first, bus, _ = diary.list_episodes(since=date(2026, 3, 2))
        assert first.start == datetime(2026, 3, 2, 9, tzinfo=UTC)
        assert diary.list_episodes(place=bus.place) == [bus]
        assert diary.list_episodes(until=pd.Timestamp("2026-03-02 09:05")) == [first]
        assert [boundary.time for boundary in diary.list_boundaries()] == [bus.start, bus.end]
        assert [place.visits for place in diary.list_places()] == [2, 1]
        assert diary.list_gaps(until="2026-03-02 09:30") == []
        frames = pd.DataFrame(diary.read_frames())
        assert len(diary.read_frames(since="2026-03-02 09:30")["time"]) == 5
        assert pd.DataFrame(diary.read_frames(since="2026-04-01")).shape == (0, frames.shape[1])
        with pytest.raises(roomtone.RoomtoneError, match="no source 'pi'"):
            diary.list_episodes(source="pi")
    assert frames["time"].dt.minute.tolist() == list(range(35))
    expected = pd.DataFrame(roomtone.compute_frames(walk_path))
    pd.testing.assert_frame_equal(frames[expected.columns], expected)


def test_missing_diary_gives_error_and_is_not_created(data):
    with pytest.raises(roomtone.RoomtoneError, match="has no diary"), roomtone.open_diary():
        pass
    assert not data.exists()


def test_documented_example_runs(diary_path, monkeypatch, capsys):
    monkeypatch.chdir(diary_path.parent)
    manual = (REPOSITORY_ROOT / "docs/python.md").read_text("utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    exec(example, variables := {})
    assert variables["minutes"].tolist() == pytest.approx([24, 11], abs=1)
    assert len(variables["levels"]) == 2
    assert [item.offset for item in variables["boundaries"]] == pytest.approx([600], abs=5)
    assert "provisional at 600 s" in capsys.readouterr().out
    assert all(f"`{name}" in manual and getattr(roomtone, name) for name in roomtone.__all__)
