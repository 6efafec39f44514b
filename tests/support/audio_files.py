"""Generates audio files in the formats of pocket recorders."""

import io
import struct
from functools import cache

import av
import numpy as np

TONE_SAMPLE_RATE = 16_000


@cache
def make_stepped_tone(seconds, seed=0):
    """Return noise plus a tone that rises 20 Hz per second, which encodes the offset."""
    frequencies = 200 + 20 * (np.arange(int(seconds * TONE_SAMPLE_RATE)) // TONE_SAMPLE_RATE % 150)
    noise = np.random.default_rng(seed).standard_normal(len(frequencies))
    return (
        0.2 * np.sin(2 * np.pi * np.cumsum(frequencies) / TONE_SAMPLE_RATE) + 0.01 * noise
    ).astype(np.float32)


def identify_tone_second(samples):
    """Return the second of `make_stepped_tone` at which `samples` starts."""
    excerpt = samples[: TONE_SAMPLE_RATE // 4]
    return round((np.abs(np.fft.rfft(excerpt)).argmax() * 4 - 200) / 20)


def encode_audio(
    samples, container_format="wav", codec="pcm_s16le", rate=TONE_SAMPLE_RATE,
    bit_rate=None, *, channels=1, tags=None, muxer_options=None, quality=None,
):  # fmt: skip
    """Encode 16 kHz `samples` of shape (channels, n), or (n,) to copy to every channel."""
    rows = np.ascontiguousarray(np.broadcast_to(samples, (channels, np.shape(samples)[-1])))
    layout, file = {1: "mono", 2: "stereo", 6: "5.1"}[channels], io.BytesIO()
    with av.open(file, "w", container_format, container_options=muxer_options or {}) as container:
        container.metadata.update(tags or {})
        options = {"strict": "experimental"}
        stream = container.add_stream(codec, rate, layout=layout, options=options)
        if codec in ("libmp3lame", "libopus"):
            stream.cctx.compression_level = 9 if codec == "libmp3lame" else 0  # The fastest.
        if bit_rate:
            stream.cctx.bit_rate = bit_rate
        if quality:
            stream.cctx.qscale, stream.cctx.global_quality = True, quality * 118
        for start_index in range(0, rows.shape[1], 10 * TONE_SAMPLE_RATE):
            block = rows[:, start_index : start_index + 10 * TONE_SAMPLE_RATE].copy()
            frame = av.AudioFrame.from_ndarray(block, "fltp", layout)
            frame.sample_rate, frame.pts = TONE_SAMPLE_RATE, start_index
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return file.getvalue()


def encode_wav(samples, chunks_before=(), chunks_after=(), declared_length=None):
    """Encode a 16-bit WAV, with extra (name, content) chunks before and after the samples."""
    pcm = (np.asarray(samples) * 32767).astype("<i2").tobytes()
    body = b"".join(
        [
            *(_encode_chunk(*chunk) for chunk in chunks_before),
            _encode_chunk(
                b"fmt ", struct.pack("<HHIIHH", 1, 1, TONE_SAMPLE_RATE, 2 * TONE_SAMPLE_RATE, 2, 16)
            ),
            b"data"
            + struct.pack("<I", len(pcm) if declared_length is None else declared_length)
            + pcm,
            *(_encode_chunk(*chunk) for chunk in chunks_after),
        ]
    )
    return b"RIFF" + struct.pack("<I", len(body) + 4) + b"WAVE" + body


def _encode_chunk(name, content):
    return name + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)


def encode_id3_tag(**frames):
    body = b"".join(
        name.encode() + struct.pack(">IH", len(content), 0) + content
        for name, content in frames.items()
    )
    return b"ID3\3\0\0" + bytes(len(body) >> shift & 0x7F for shift in (21, 14, 7, 0)) + body


def make_amr_file(seconds):
    """Return random 12.2 kbit/s AMR frames. PyAV has no AMR encoder, but any payload decodes."""
    rng = np.random.default_rng(0)
    return b"#!AMR\n" + b"".join(b"\x3c" + rng.bytes(31) for _ in range(50 * seconds))


def write_test_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path
