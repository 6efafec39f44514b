"""Parses MPEG Layer III frame headers."""

import re
from itertools import product
from typing import BinaryIO

from roomtone_device.audio.formats.byte_ranges import read_at


def get_samples_per_frame(sample_rate: int) -> int:
    return 1152 if sample_rate >= 32_000 else 576


def _build_frame_length_tables() -> dict[int, dict[bytes, int]]:
    """Map each sample rate to the Layer III frame lengths, keyed by three header bytes."""
    mpeg1_kbps = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
    mpeg2_kbps = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
    tables: dict[int, dict[bytes, int]] = {}
    for version, divisor, kbps in ((3, 1, mpeg1_kbps), (2, 2, mpeg2_kbps), (0, 4, mpeg2_kbps)):
        for rate_index, mpeg1_rate in enumerate((44_100, 48_000, 32_000)):
            sample_rate = mpeg1_rate // divisor
            tables[sample_rate] = {
                bytes(
                    [
                        0xFF,
                        0xE2 | version << 3 | crc,
                        index << 4 | rate_index << 2 | pad << 1 | private,
                    ]
                ): (get_samples_per_frame(sample_rate) * kbps[index - 1] * 125 // sample_rate + pad)
                for index, crc, pad, private in product(range(1, 15), (0, 1), (0, 1), (0, 1))
            }
    return tables


FRAME_LENGTHS = _build_frame_length_tables()
RATES_BY_HEADER = {
    header: sample_rate for sample_rate, lengths in FRAME_LENGTHS.items() for header in lengths
}


def get_info_frame_length(file: BinaryIO, offset: int, sample_rate: int) -> int:
    """Return the length of the Xing, Info or VBRI frame at `offset`, or 0. It holds no audio."""
    header = read_at(file, offset, 42)
    return (
        FRAME_LENGTHS[sample_rate].get(header[:3], 0) if re.search(b"Xing|Info|VBRI", header) else 0
    )
