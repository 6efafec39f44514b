"""A 70-minute diary with audio, for the web UI and export tests."""

import shutil
import subprocess

import numpy as np
import pytest

from roomtone.common.data_directory import DataDirectory
from roomtone.operations.edits.apply import apply_edit
from roomtone.operations.edits.names import NamePlace
from roomtone.pipeline.writer import open_writer
from roomtone.storage.recordings import find_recording, set_date_doubt
from roomtone_device.capture import archive
from tests.support.audio_files import TONE_SAMPLE_RATE, make_stepped_tone
from tests.support.diaries import (
    MONDAY,
    make_context,
    make_features,
    make_frame_messages,
    store_messages,
)
from tests.support.edits import get_episodes
from tests.support.tools import require_tool

ITINERARY = ("Home", 20), ("Bus", 15), ("Office", 20), ("Home", 15)
DAY = "2026-03-02"
# The only audio is two minutes of a stepped tone, starting one minute before the Bus episode.
TONE_START = MONDAY + 19 * 60
DATE_DOUBT = "the clock was not synchronised"
SPECIAL_NAMES = [
    "=1+1",
    '<script>alert("x")</script>',
    "Zoë's; $a_b$, C:\\new " + "é" * 60,
]


@pytest.fixture(scope="session")
def sample_data_template(tmp_path_factory):
    directory = tmp_path_factory.mktemp("sample_data")
    store_messages(directory, make_frame_messages(make_features(*ITINERARY)))
    for index, samples in enumerate(make_stepped_tone(120).reshape(2, -1)):
        start = TONE_START + 60 * index
        archive.write_audio(
            archive.get_audio_path(DataDirectory(directory).audio_directory, "run", start - MONDAY),
            samples,
            start,
        )
    return directory


@pytest.fixture
def sample_data(sample_data_template, data):
    """Return the test's data directory, containing ITINERARY from 09:00 on DAY."""
    return shutil.copytree(sample_data_template, data)


def name_places(data, names):
    """Assign `names` to the places in the order of their first episodes."""
    places = dict.fromkeys(episode.place_id for episode in get_episodes(data))
    for place_id, name in zip(places, names, strict=True):
        apply_edit(make_context(data), NamePlace(place_id, name))


def mark_dates_doubtful(data):
    with open_writer(make_context(data)) as writer, writer.begin_transaction() as db:
        set_date_doubt(db, find_recording(db, "run").id, DATE_DOUBT)


def run_tool(name, *args):
    """Run the system tool `name`, and return its standard output."""
    return subprocess.run(
        [require_tool(name), *map(str, args)], capture_output=True, check=True
    ).stdout


def decode_audio(path):
    """Decode `path` with the system's FFmpeg, independently of roomtone's reader."""
    pcm_bytes = run_tool(
        "ffmpeg", "-v", "error", "-i", path, "-ar", TONE_SAMPLE_RATE, "-f", "f32le", "-"
    )
    return np.frombuffer(pcm_bytes, "<f4")
