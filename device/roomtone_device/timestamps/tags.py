"""Parses the start time and the device identity from a file's embedded metadata."""

import re
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

from roomtone_device.timestamps.filenames import Numbering, ParsedTimestamp, parse_utc_offset

MAX_BLOCK_BYTES = 1 << 20
_MAX_TIMESTAMP_LENGTH = 64

_TIMESTAMP_PATTERN = re.compile(
    r"(\d{4})[-:/._ ]?(\d\d)[-:/._ ]?(\d\d)[T ]?(\d\d)[-:._ ]?(\d\d)(?:[-:._ ]?(\d\d)(\.\d+)?)?"
    r" ?(Z|UTC)?([-+]\d\d?(?::? ?\d\d)?)?",
    re.ASCII,
)
_AUDIOMOTH_COMMENT_PATTERN = re.compile(
    r"Recorded at (\d\d:\d\d:\d\d) (\d\d)/(\d\d)/(\d{4}) \((UTC[^)]{0,7})\)"
)
# Audio editors also write `bext`, but with the export time.
_EDITOR_PATTERN = re.compile(
    "audacity|audition|adobe|reaper|pro ?tools|logic|cubase|wavelab|izotope", re.I
)
_WAMD_SERIAL, _WAMD_TIME = 2, 5


@dataclass(frozen=True)
class Tags:
    start_times: dict[str, str] = field(default_factory=dict)
    """Timestamp text for `parse_tag_timestamp`, by tag type, in order of priority."""
    creation_time: str = ""
    """An MP4's `creation_time`, in UTC."""
    is_android: bool = False
    """Android sets `creation_time` at the end of the recording."""
    numbering: Numbering = "unknown"
    serial: str = ""


def parse_tag_timestamp(text: str) -> ParsedTimestamp | None:
    """Parse a date and time, year first. Return None for a date without a time."""
    if not (match := _TIMESTAMP_PATTERN.fullmatch(text.strip()[:_MAX_TIMESTAMP_LENGTH])):
        return None
    *numbers, fraction, utc, offset = match.groups("")
    year, month, day, hour, minute, second = (int(number or 0) for number in numbers)
    try:
        timezone = parse_utc_offset(offset) if offset else UTC if utc else None
        microseconds = int(fraction[1:7].ljust(6, "0"))
        value = datetime(year, month, day, hour, minute, second, microseconds, timezone)
    except ValueError:
        return ParsedTimestamp(match[0]) if year else None  # All zeros means unset.
    return ParsedTimestamp(match[0], (value,))


def parse_tags(metadata: Mapping[str, str], blocks: Mapping[bytes, bytes]) -> Tags:
    """Parse FFmpeg's `metadata`, and the raw WAV chunks and ID3 tag in `blocks`."""
    # FFmpeg joins the values of a repeated tag with semicolons.
    text = {key.lower(): value[:1000] for key, value in metadata.items()}
    guano, wamd = _parse_guano(blocks.get(b"guan", b"")), _parse_wamd(blocks.get(b"wamd", b""))
    bext, id3 = blocks.get(b"bext", b""), blocks.get(b"id3 ", b"")
    brand = text.get("major_brand", "")
    audiomoth_match = _AUDIOMOTH_COMMENT_PATTERN.search(text.get("comment", ""))
    vendor = " ".join(text.get(key, "") for key in ("encoded_by", "encoder", "artist"))
    olympus = blocks.get(b"olym") or id3.partition(b"XOLY")[2][6:]
    date = text.get("com.apple.quicktime.creationdate") or text.get("date", "")
    start_times = {
        "GUANO": guano.get("Timestamp", ""),
        "wamd": wamd.get(_WAMD_TIME, ""),
        "AudioMoth": audiomoth_match.expand(r"\4-\3-\2 \1 \5") if audiomoth_match else "",
        "bext": ""
        if _EDITOR_PATTERN.search(_extract_printable_ascii(bext[256:288]))
        else _extract_printable_ascii(bext[320:338]),
        "Sony": _parse_sony_timestamp(id3),
        "Olympus": "20" + _extract_printable_ascii(olympus[38:50]),
        "Apple" if brand else "date": date,
    }
    start_times = {
        kind: start[:_MAX_TIMESTAMP_LENGTH]
        for kind, start in start_times.items()
        if parse_tag_timestamp(start)
    }
    numbering: Numbering = "unknown"
    if "Sony" in start_times or "sony ic" in vendor.lower():
        numbering = "time"
    elif olympus or re.search("tascam|olympus|om digital", vendor, re.I):
        numbering = "counter"

    serial_match = re.search(
        r"(?:AudioMoth |S#)(\w{6,20})", f"{vendor} {text.get('comment')}", re.A
    )

    creation_time = text.get("creation_time", "")[:_MAX_TIMESTAMP_LENGTH].partition(";")[0]
    serial = guano.get("Serial") or wamd.get(_WAMD_SERIAL) or (serial_match and serial_match[1])
    return Tags(
        start_times,
        creation_time=creation_time if brand and parse_tag_timestamp(creation_time) else "",
        is_android=brand.startswith("3gp") or any("android" in key for key in text),
        numbering=numbering,
        serial=(serial or "")[:32],
    )


def _extract_printable_ascii(data: bytes) -> str:
    return re.sub(rb"[^ -~]", b"", data).decode().strip()


def _parse_guano(block: bytes) -> dict[str, str]:
    """Parse the `key: value` lines of a GUANO chunk."""
    pairs = re.findall(rb"^(Timestamp|Serial) *:(.*)", block, re.MULTILINE)
    return {key.decode(): _extract_printable_ascii(value) for key, value in pairs}


def _parse_wamd(block: bytes) -> dict[int, str]:
    """Parse Wildlife Acoustics fields, each a 16-bit ID, a 32-bit length and a value."""
    values, offset = {}, 0
    while offset + 6 <= len(block):
        field_id, length = struct.unpack_from("<HI", block, offset)
        if field_id in (_WAMD_SERIAL, _WAMD_TIME):
            values[field_id] = _extract_printable_ascii(block[offset + 6 : offset + 6 + length])
        offset += 6 + length
    return values


def _parse_sony_timestamp(id3: bytes) -> str:
    """Return the ISO timestamp in the IcdRInfo object. NULs are removed, as it may be UTF-16."""
    info = id3.replace(b"\0", b"").partition(b"IcdRInfo")[2][:200]
    match = re.search(rb"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", info)
    return match[0].decode() if match else ""
