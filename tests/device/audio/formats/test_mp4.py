import numpy as np
import pytest

from roomtone_device.audio.container import open_audio_file
from roomtone_device.audio.formats import mp4
from tests.support.audio_examples import DURATION_SECONDS, decode_file, read_all_samples
from tests.support.audio_files import (
    TONE_SAMPLE_RATE,
    encode_audio,
    identify_tone_second,
    make_stepped_tone,
    write_test_file,
)


@pytest.mark.parametrize("codec", ["aac", "alac"])
def test_incremental_sample_table_matches_ffmpeg_demuxer(codec, tmp_path, monkeypatch):
    content = encode_audio(
        make_stepped_tone(DURATION_SECONDS), "ipod", codec, muxer_options={"use_editlist": "0"}
    )
    path = write_test_file(tmp_path / "a.m4a", content)
    expected = read_all_samples(path)
    monkeypatch.setattr(mp4, "LARGE_TABLE_BYTES", 0)
    with open_audio_file(path) as audio_file:
        assert audio_file.sample_table and not len(audio_file.stream.index_entries)
    np.testing.assert_allclose(
        read_all_samples(path)[: DURATION_SECONDS * TONE_SAMPLE_RATE],
        expected[: DURATION_SECONDS * TONE_SAMPLE_RATE],
    )
    assert identify_tone_second(read_all_samples(path, 12.4)) == 12
    assert decode_file(path)[2] == ""
    path.write_bytes(content[:30_000] + bytes(30_000) + content[60_000:])
    assert "audio is corrupt" in decode_file(path)[2]
    assert identify_tone_second(read_all_samples(path)[int(18.4 * TONE_SAMPLE_RATE) :]) == 18
