"""Encoded examples of each supported audio format, and functions that decode them."""

from functools import cache

import numpy as np

from roomtone_device.audio.container import open_audio_file
from roomtone_device.audio.frames import read_minutes
from roomtone_device.audio.reader import read_samples
from tests.support.audio_files import (
    encode_audio,
    make_amr_file,
    make_stepped_tone,
)

DURATION_SECONDS = 20


FORMATS = {
    "8-bit": {"codec": "pcm_u8"},
    "24-bit": {"codec": "pcm_s24le", "rate": 48_000, "channels": 2},
    "32-bit": {"codec": "pcm_s32le", "channels": 6},
    "float": {"codec": "pcm_f32le", "rate": 22_050, "channels": 2},
    "adpcm": {"codec": "adpcm_ima_wav", "rate": 32_000},
    "mu-law": {"codec": "pcm_mulaw", "rate": 8_000},
    "rf64": {"muxer_options": {"rf64": "always"}},
    "mp3": {"container_format": "mp3", "codec": "libmp3lame", "rate": 44_100, "bit_rate": 64_000},
    "flac": {"container_format": "flac", "codec": "flac"},
    "vorbis": {"container_format": "ogg", "codec": "vorbis", "channels": 2},
    "opus": {"container_format": "ogg", "codec": "libopus", "bit_rate": 32_000},
    "m4a": {"container_format": "ipod", "codec": "aac", "bit_rate": 48_000},
    "wma": {"container_format": "asf", "codec": "wmav2", "rate": 22_050, "bit_rate": 48_000},
}


@cache
def encode_example(name):
    return (
        make_amr_file(DURATION_SECONDS)
        if name == "amr"
        else encode_audio(make_stepped_tone(DURATION_SECONDS), **FORMATS[name])
    )


def read_all_samples(path, start=0):
    return np.concatenate([np.empty(0), *read_samples(path, start)])


def decode_file(path):
    with open_audio_file(path) as audio_file:
        *items, end_of_file = read_minutes(audio_file)
    return [frame for item in items for frame in item.minute.frames], *end_of_file
