import os
import socket
import struct

import pytest

from roomtone_device.audio.frames import read_frames
from roomtone_device.audio.reader import read_samples
from roomtone_device.errors import RoomtoneError
from tests.support.audio_examples import (
    encode_example,
)
from tests.support.audio_files import (
    TONE_SAMPLE_RATE,
    encode_wav,
    make_stepped_tone,
    write_test_file,
)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (encode_wav([]), "no audio samples"),
        (b"RF64....WAVEds64\x10\0\0\0" + b"\xff" * 16 + b"data\xff\xff\xff\xff", "not audio"),
        (b"Dear diary,\n" * 500, "not audio"),
        (encode_example("m4a")[:20_000], "lacks its index"),
        (encode_example("m4a").replace(b"mp4a", b"zzzz").replace(b"esds", b"zzzz"), "codec"),
        (
            encode_wav(make_stepped_tone(1)).replace(
                struct.pack("<I", TONE_SAMPLE_RATE), struct.pack("<I", 2), 1
            ),
            "limits are",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_file_without_audio_is_rejected_with_its_cause(content, cause, tmp_path):
    path = write_test_file(tmp_path / "a.mp3", content)
    for read in (read_frames, read_samples):
        with pytest.raises(RoomtoneError, match=cause):
            list(read(path))


def test_missing_file_and_fifo_are_rejected(tmp_path):
    os.mkfifo(tmp_path / "pipe.wav")
    for name, cause in (("absent.wav", "No such file"), ("pipe.wav", "not a file")):
        with pytest.raises(RoomtoneError, match=cause):
            list(read_frames(tmp_path / name))


def test_playlist_cannot_open_other_files_or_urls(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_test_file(tmp_path / "private.mp3", encode_example("mp3"))
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.mp3"
        playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{}\n#EXT-X-ENDLIST\n"
        scripts = [
            "ffconcat version 1.0\nfile private.mp3\n",
            *map(playlist.format, (url, "private.mp3")),
        ]
        for script in scripts:
            with pytest.raises(RoomtoneError, match="not audio"):
                list(read_frames(write_test_file(tmp_path / "list.m3u8", script.encode())))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
