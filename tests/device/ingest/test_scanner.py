import os

import pytest

from roomtone_device.ingest.scanner import DirectoryScanner
from roomtone_device.settings import DirectorySettings
from tests.support.audio_files import write_test_file


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.mp3", "in"),
        ("2025-03-17/07/a.mp3", "in"),
        ("RECORD/VOICE/A/a.mp3", "in"),
        ("anna/PRIVATE/SONY/REC_FILE/FOLDER01/a.mp3", "anna"),
        ("2025/ben/holiday/a.mp3", "ben"),
        ("101/a.mp3", "101"),
        ("7/2025/03/17/a.mp3", "7"),
        ("1001/20250317/a.mp3", "1001"),
        ("2019/20250317_090000.mp3", "2019"),
        ("study/102/RECORD/a.mp3", "study 102"),
        ("study/P07/a.mp3", "study P07"),
        ("a::b/a.mp3", "a:b"),
        ("sony/a.mp3", "sony"),
        ("recorder1/a.mp3", "recorder1"),
        ("a/a.mp3", "a"),
        ("S4A01234_20250317_090000.wav", "in S4A01234"),
        ("hall/deeper/a.mp3", "The hall"),
    ],
)
def test_source_is_derived_from_path(name, source, tmp_path):
    write_test_file(tmp_path / "in" / name, b"")
    scanner = DirectoryScanner(
        [DirectorySettings(str(tmp_path / "in/hall"), source="The hall")], ()
    )
    assert [scanned.get_source("") for scanned in scanner.scan_directories(tmp_path / "in")] == [
        source
    ]


def test_scan_skips_temporary_files_symlink_loops_and_data_directory(tmp_path):
    expected = ["a.mp3", "a-2.mp3", "a-10.MP3", "b.mkv", "c.qta", "d.ts", "sub/b.Flac"]
    ignored_files = [
        "._a.mp3",
        ".a.mp3.Xy12Zq",
        "a.mp3.part",
        "a.tmp.mp3",
        "~a.wav",
        "a.ASR",
        "SET.TXT",
    ]
    ignored_directories = [".Trashes", "$RECYCLE.BIN", "System Volume Information", "data/audio"]
    for name in (
        *expected,
        *ignored_files,
        *(f"{directory}/c.opus" for directory in ignored_directories),
    ):
        write_test_file(tmp_path / name, b"")
    (tmp_path / "sub/loop").symlink_to(tmp_path)
    (tmp_path / "self.wav").symlink_to(tmp_path / "self.wav")
    os.mkfifo(tmp_path / "pipe.wav")
    scanned = DirectoryScanner([], [tmp_path / "data"]).scan_directories(tmp_path, tmp_path / "sub")
    assert [file.path for file in scanned] == [str(tmp_path / name) for name in expected]
