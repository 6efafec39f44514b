import json
from pathlib import Path

import pytest
from scipy.signal import correlate

from tests.support.audio_files import (
    TONE_SAMPLE_RATE,
    encode_audio,
    identify_tone_second,
    make_stepped_tone,
    write_test_file,
)
from tests.support.diaries import MONDAY
from tests.support.edits import get_episodes
from tests.support.sample_diary import DAY, TONE_START, decode_audio, run_tool


def identify_tone_seconds(samples, *seconds):
    """Return the stepped-tone offset found in the middle of each of `seconds` in `samples`."""
    return [
        identify_tone_second(samples[round((second + 0.4) * TONE_SAMPLE_RATE) :])
        for second in seconds
    ]


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [("wav", "pcm_s16le"), ("flac", "flac"), ("mp3", "mp3"), ("m4a", "aac"), ("opus", "opus")],
)
def test_clip_spans_multiple_archive_files(sample_data, cli_runner, suffix, codec):
    name = f"out.{suffix}"
    cli_runner("clip", f"{DAY} 09:19:55", f"{DAY} 09:20:05", "-o", name)
    probe_result = json.loads(run_tool("ffprobe", "-of", "json", "-show_streams", name))
    (stream,) = probe_result["streams"]
    assert (stream["codec_name"], stream["channels"]) == (codec, 1)
    assert float(stream["duration"]) == pytest.approx(10, abs=0.2)
    assert identify_tone_seconds(decode_audio(name), 0, 4, 5, 9) == [55, 59, 60, 64]


def test_no_sample_is_lost_between_consecutive_files(sample_data, cli_runner):
    cli_runner("clip", f"{DAY} 09:19:58", f"{DAY} 09:20:02")
    clip, original = (
        decode_audio("clip.wav"),
        make_stepped_tone(120)[58 * TONE_SAMPLE_RATE : 62 * TONE_SAMPLE_RATE],
    )
    for half in (slice(0, 2 * TONE_SAMPLE_RATE), slice(2 * TONE_SAMPLE_RATE, None)):
        lag = correlate(clip[half], original[half]).argmax() - (2 * TONE_SAMPLE_RATE - 1)
        assert abs(lag) <= 2


def test_missing_audio_is_filled_with_silence(sample_data, cli_runner):
    episode = get_episodes(sample_data)[0]
    assert "19 min had no audio" in cli_runner("clip", episode.id).stdout
    samples = decode_audio("clip.wav")
    assert len(samples) == round((episode.end - episode.start) * TONE_SAMPLE_RATE)
    assert not samples[: (TONE_START - MONDAY) * TONE_SAMPLE_RATE].any()
    assert identify_tone_seconds(samples, TONE_START - MONDAY + 30) == [30]
    cli_runner("clip", f"{DAY} 09:05", "-o", "by-time.wav")
    assert Path("by-time.wav").read_bytes() == Path("clip.wav").read_bytes()


@pytest.mark.parametrize(
    ("name", "container", "codec", "rate"),
    [
        ("a.mp3", "mp3", "libmp3lame", 44_100),
        ("a.m4a", "ipod", "aac", 22_050),
        ("a.wma", "asf", "wmav2", 22_050),
        ("a.wav", "wav", "adpcm_ima_wav", 8_000),
        ("a.flac", "flac", "flac", 48_000),
    ],
)
def test_upload_is_clipped_at_correct_offset(cli_runner, tmp_path, name, container, codec, rate):
    path = write_test_file(
        tmp_path / name, encode_audio(make_stepped_tone(70), container, codec, rate, 32_000)
    )
    cli_runner("ingest", path, "--start", f"{DAY} 09:00")
    cli_runner("clip", f"{DAY} 09:00:57", f"{DAY} 09:01:03")
    assert identify_tone_seconds(decode_audio("clip.wav"), *range(6)) == list(range(57, 63))


def test_uploads_and_existing_files_are_not_overwritten(cli_runner, tmp_path):
    content = encode_audio(make_stepped_tone(5))
    path = write_test_file(tmp_path / "a.wav", content)
    cli_runner("ingest", path, "--start", f"{DAY} 09:00")
    Path("link.wav").symlink_to(path)
    for name in ("a.wav", "link.wav"):
        result = cli_runner("clip", "--day", DAY, "-o", name, "--force", exit_code=1)
        assert "is an ingested upload" in result.stderr
    assert path.read_bytes() == content
    Path("clip.wav").write_text("existing content")
    assert "--force" in cli_runner("clip", "--day", DAY, exit_code=1).stderr
    path.write_text("invalid audio")
    assert "no audio" in cli_runner("clip", "--day", DAY, "--force", exit_code=1).stderr
    assert Path("clip.wav").read_text() == "existing content"
    assert not list(tmp_path.glob(".*.part"))


@pytest.mark.parametrize(
    ("args", "exit_code", "expected_message"),
    [
        ([], 2, "Give an episode"),
        (["999"], 1, "no episode 999"),
        (["1", "-o", "a.ogg"], 2, ".opus"),
        ([f"{DAY} 09:30", f"{DAY} 09:20"], 2, "later than"),
        ([f"{DAY} 09:40", f"{DAY} 09:50"], 1, "no audio for that span"),
        ([f"{DAY} 15:00"], 1, "Nothing was recorded"),
        (["teatime"], 2, "Cannot read 'teatime'"),
    ],
)
def test_invalid_arguments_are_rejected(sample_data, cli_runner, args, exit_code, expected_message):
    assert expected_message in cli_runner("clip", *args, exit_code=exit_code).stderr
    assert not Path("clip.wav").exists()
