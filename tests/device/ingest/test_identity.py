import io

import av
import pytest

from roomtone_device.ingest.identity import compute_identity, find_audio_extent
from tests.support.audio_files import encode_audio, make_stepped_tone, write_test_file


def compute_key(path, content):
    write_test_file(path, content)
    return compute_identity(path, find_audio_extent(path), lambda: None).recording


def remux_with_tags(content, container_format, tags):
    file = io.BytesIO()
    with av.open(io.BytesIO(content)) as source, av.open(file, "w", container_format) as target:
        target.metadata.update(tags)
        stream = target.add_stream_from_template(source.streams.audio[0])
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                target.mux(packet)
    return file.getvalue()


@pytest.mark.parametrize(
    ("container_format", "codec"),
    [
        ("wav", "pcm_s16le"),
        ("mp3", "libmp3lame"),
        ("flac", "flac"),
        ("ogg", "libopus"),
        ("ipod", "aac"),
        ("aiff", "pcm_s16be"),
        ("caf", "pcm_s16le"),
        ("matroska", "flac"),
        ("asf", "wmav2"),
        ("wv", "wavpack"),
    ],
)
def test_key_depends_on_the_audio_and_not_on_tags(container_format, codec, tmp_path):
    content, other = (
        encode_audio(make_stepped_tone(3, seed), container_format, codec, bit_rate=32_000)
        for seed in (0, 1)
    )
    retagged = encode_audio(
        make_stepped_tone(3), container_format, codec, bit_rate=32_000, tags={"title": "x" * 999}
    )
    assert len(retagged) != len(content)
    path = tmp_path / "audio"
    assert compute_key(path, retagged) == compute_key(path, content) != compute_key(path, other)


@pytest.mark.parametrize(
    ("container_format", "codec"), [("mp3", "libmp3lame"), ("ipod", "aac"), ("ogg", "libopus")]
)
def test_key_survives_remuxing(container_format, codec, tmp_path):
    content = encode_audio(make_stepped_tone(3), container_format, codec)
    remuxed = remux_with_tags(content, container_format, {"title": "Walk"})
    assert compute_key(tmp_path / "a", remuxed) == compute_key(tmp_path / "a", content)


def test_key_ignores_an_id3v1_tag(tmp_path):
    content = encode_audio(make_stepped_tone(3), "mp3", "libmp3lame")
    tagged = content + b"TAGWalk".ljust(128, b"\0")
    assert compute_key(tmp_path / "a", tagged) == compute_key(tmp_path / "a", content)
