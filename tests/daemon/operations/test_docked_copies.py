import time
from contextlib import closing
from pathlib import Path

import pytest

from roomtone.common.config import Config
from roomtone.common.data_directory import DataDirectory
from roomtone.deploy.dock_copier import DockCopier
from roomtone.operations.docked_copies import delete_expired_copies
from roomtone_device.ingest.file_cache import FileCache
from roomtone_device.settings import DirectorySettings, MicrophoneSettings
from tests.support.audio_files import encode_audio, make_stepped_tone
from tests.support.commands import run_service_process, wait_until
from tests.support.diaries import count_frames
from tests.support.in_process import invoke_roomtone

NAME = "20260302_090000.wav"


@pytest.fixture
def directory(tmp_path):
    """Return an upload directory with one docked copy, and one file of the user's."""
    (directory := tmp_path / "uploads").mkdir()
    (tmp_path / NAME).write_bytes(encode_audio(make_stepped_tone(3)))
    (directory / "own.wav").write_bytes(encode_audio(make_stepped_tone(3, seed=1)))
    copier = DockCopier(directory, min_free_mb=0)
    with copier.lock_manifest():
        copier.copy_if_new(tmp_path / NAME, Path(NAME), time.time())
    return directory


def list_kept_files(data, directory, keep_copies, **microphone):
    folders = (DirectorySettings(str(directory), keep_copies=keep_copies),)
    config = Config(microphone=MicrophoneSettings(**microphone), folders=folders)
    with closing(FileCache(DataDirectory(data).file_cache_path)) as file_cache:
        delete_expired_copies(config, file_cache)
    return {path.name for path in directory.glob("*.wav")}


@pytest.mark.parametrize(
    ("keep_copies", "microphone", "is_kept"),
    [
        ("forever", {"keep_audio": False}, True),
        ("like_microphone", {}, True),
        ("like_microphone", {"keep_audio_days": 36_500}, True),
        ("like_microphone", {"keep_audio_days": 7}, False),
        ("like_microphone", {"keep_audio": False}, False),
    ],
)
def test_only_expired_copies_are_deleted(data, directory, keep_copies, microphone, is_kept):
    invoke_roomtone("ingest", directory)
    expected = {"own.wav", NAME} if is_kept else {"own.wav"}
    assert list_kept_files(data, directory, keep_copies, **microphone) == expected


def test_uningested_copy_and_replaced_copy_are_kept(data, directory):
    invoke_roomtone("ingest", directory / "own.wav")
    assert NAME in list_kept_files(data, directory, "until_ingested")
    (directory / NAME).write_bytes(encode_audio(make_stepped_tone(3, seed=2)))
    invoke_roomtone("ingest", directory)
    assert NAME in list_kept_files(data, directory, "until_ingested")


def test_watcher_deletes_a_copy_only_after_its_frames_are_committed(data, config, directory):
    config.write_text(
        "[uploads]\nsettle_seconds = 0\nscan_seconds = 0.3\n"
        f'[[folders]]\npath = "{directory}"\nkeep_copies = "until_ingested"'
    )
    with run_service_process("watch"):
        wait_until(lambda: len(list(data.glob("spool/watch/[!.]*"))) == 2)  # One for each file.
        time.sleep(1)
        assert (directory / NAME).exists()
        with run_service_process("detect"):
            wait_until(lambda: not (directory / NAME).exists())
    assert count_frames(data) == 2
    assert (directory / "own.wav").exists()
    assert (directory.parent / NAME).exists()
