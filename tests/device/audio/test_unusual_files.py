"""Valid files whose audio FFmpeg's defaults would drop, misplace or invent."""

import io
import os
import struct

import av
import numpy as np
import pytest

from roomtone_device.audio.container import open_audio_file
from roomtone_device.audio.formats.riff import inspect_wave
from tests.support.audio_examples import decode_file, read_all_samples
from tests.support.audio_files import (
    encode_audio,
    encode_wav,
    identify_tone_second,
    make_stepped_tone,
    write_test_file,
)


def decode_frame_extents(path):
    frames, seconds, damage = decode_file(path)
    return [(round(f.start, 1), round(f.seconds, 1)) for f in frames], round(seconds, 1), damage


@pytest.mark.parametrize(("codec", "rate"), [("pcm_s16le", 16_000), ("pcm_u8", 44_100)])
def test_digital_silence_is_a_gap(codec, rate, tmp_path):
    samples = make_stepped_tone(150).copy()
    for start, end in ((5, 7), (20, 130), (145, 150)):
        samples[start * 16_000 : end * 16_000] = 0
    path = write_test_file(tmp_path / "a.wav", encode_audio(samples, "wav", codec, rate))
    assert decode_frame_extents(path) == ([(0, 20), (130, 15)], 150, "")


@pytest.mark.parametrize("declared_length", [None, 0, 44])
def test_preallocated_zeros_are_not_decoded(declared_length, tmp_path):
    content = encode_wav(make_stepped_tone(3), declared_length=declared_length)
    os.truncate(path := write_test_file(tmp_path / "a.wav", content), 100_000_000)
    assert decode_frame_extents(path)[:2] == ([(0, 3)], 3)


def test_wrapped_length_field_is_extended_to_the_file(tmp_path):
    content = encode_wav(make_stepped_tone(1))
    path = write_test_file(tmp_path / "a.wav", content)
    with path.open("r+b") as file:
        file.seek(2**32 + 44)
        file.write(content[44:] + b"note\4\0\0\0text")
        file.flush()
        assert len(inspect_wave(file).sample_range) == 2**32 + 32_000
    assert identify_tone_second(read_all_samples(path, 2**32 / 32_000)) == 0
    assert len(read_all_samples(path, 2**32 / 32_000)) == 16_000


def test_chained_ogg_is_read_across_format_changes(tmp_path):
    links = np.split(make_stepped_tone(12), 3)
    content = b"".join(
        encode_audio(samples, "ogg", codec, rate, channels=channels)
        for samples, (codec, rate, channels) in zip(
            links,
            [("libopus", 48_000, 1), ("flac", 22_050, 2), ("libopus", 48_000, 2)],
            strict=True,
        )
    )
    path = write_test_file(tmp_path / "a.ogg", content)
    assert decode_frame_extents(path) == ([(0, 12)], 12, "")
    assert identify_tone_second(read_all_samples(path, 10.1)) == 10


def test_mpeg_transport_stream_is_read(tmp_path):
    path = write_test_file(tmp_path / "a.mp4", encode_audio(make_stepped_tone(5), "mpegts", "aac"))
    _, seconds, damage = decode_file(path)
    assert (seconds, damage) == (pytest.approx(5, abs=0.2), "")


@pytest.mark.parametrize("container_format", ["mov", "matroska"])
@pytest.mark.parametrize("signal_index", [0, 1])
def test_track_with_signal_is_selected(container_format, signal_index, tmp_path):
    file = io.BytesIO()
    with av.open(file, "w", container_format) as container:
        streams = [container.add_stream("aac", 16_000, layout="mono") for _ in range(2)]
        for index, stream in enumerate(streams):
            samples = make_stepped_tone(5)[None] * (index == signal_index)
            frame = av.AudioFrame.from_ndarray(samples, "fltp", "mono")
            frame.sample_rate, frame.pts = 16_000, 0
            container.mux(stream.encode(frame) + stream.encode(None))
    with open_audio_file(path := write_test_file(tmp_path / "a", file.getvalue())) as audio_file:
        assert audio_file.stream.index == signal_index
    assert identify_tone_second(read_all_samples(path, 3.2)) == 3


def test_triggered_audiomoth_recording_keeps_its_offsets(tmp_path):
    content, block_count = encode_wav(make_stepped_tone(40)), 1250  # 20 s.
    bits = (1 if block_count >> index & 1 else -1 for index in range(32))
    marker, offset = struct.pack("<32h", *bits).ljust(512, b"\0"), 625 * 512
    content = content[:offset] + marker + content[offset + block_count * 512 :]
    content = content[:40] + struct.pack("<I", len(content) - 44) + content[44:]
    path = write_test_file(tmp_path / "20250317_090000T.WAV", content)
    assert decode_frame_extents(path) == ([(0, 10), (30, 10)], 40, "")
    assert identify_tone_second(read_all_samples(path, 35)) == 35
