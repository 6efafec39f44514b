"""Fuzzes the parsers of file names, tags and WAV chunks. Requires `pip install atheris`.

Usage: python tests/support/fuzz.py -max_total_time=120
"""

import os
import sys
import tempfile
from zoneinfo import ZoneInfo

import atheris

with atheris.instrument_imports(include=["roomtone_device"]):
    from roomtone_device.audio.formats.riff import inspect_wave
    from roomtone_device.settings import DirectorySettings
    from roomtone_device.timestamps.start_time import FileMetadata, resolve_start_time
    from roomtone_device.timestamps.tags import parse_tags

NOW = 1_800_000_000
# Random bytes rarely form a date, so each input overwrites part of one of these seeds.
SEEDS = [
    b"S4A01234_20250317T141500.25+0100-01.wav",
    b"17-03-2025 at 2.15.00 PM_Tr1.m4a",
    b"Mar 17, 2025 14h15.mp3",
    b"250317_1415_01.mp3",
    b"1742217300123.wav",
    b"67D82054.WAV",
    b"2025-03-17T14:15:07.5-03:30",
    b"Timestamp: 2025-03-17T14:15:07Z\nSerial: 1",
    b"\5\0\x13\0\0\x002025-03-17 14:15:07",
    b"IcdRInfo2025-03-17T14:15:07XOLY" + bytes(44) + b"250317141507",
    b"Recorded at 09:45:07 17/03/2025 (UTC-3:30) by AudioMoth 24F319045FDB7A55",
    b"RIFF\0\0\0\0WAVEfmt \2\0\0\0\1\0data\4\0\0\0abcdLIST\1\0\0\0x",
    b"RF64\0\0\0\0WAVEds64\x10\0\0\0" + bytes(16) + b"fmt \2\0\0\0\1\0data\xff\xff\xff\xff",
]
TEMP_FILE = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (open until the process exits)


def fuzz_parsers(data):
    seed_index, offset, mode = data[:3].ljust(3, b"\0")
    block = bytearray(SEEDS[seed_index % len(SEEDS)])
    offset %= len(block)
    block[offset : offset + len(data[3:])] = data[3:]
    text = os.fsdecode(bytes(block))

    TEMP_FILE.truncate(0)
    os.pwrite(TEMP_FILE.fileno(), block, 0)
    inspect_wave(TEMP_FILE)

    keys = ("date", "creation_time", "comment", "encoded_by", *["major_brand"][: mode & 1])
    blocks = dict.fromkeys((b"guan", b"wamd", b"olym", b"id3 "), bytes(block))
    tags = parse_tags(dict.fromkeys(keys, text), blocks | {b"bext": bytes(320) + block})
    metadata = FileMetadata(text, tags, text if mode & 2 else "", NOW - 9 if mode & 4 else None, 5)
    settings = DirectorySettings(pattern="%d-%m-%Y" if mode == 8 else "")
    start_time = resolve_start_time(
        metadata, settings, ZoneInfo("Europe/Berlin") if mode & 16 else None, NOW
    )
    assert start_time.reason if start_time.start is None else 9e8 < start_time.start < NOW + 2e5


if __name__ == "__main__":
    atheris.Setup([*sys.argv, "-max_len=300"], fuzz_parsers)
    atheris.Fuzz()
