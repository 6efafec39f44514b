"""The messages from a recorder to the server, and their encoding on the wire and in the spool.

A message is `RT`, a version byte, a kind byte, the header length as a big-endian uint16, a JSON
header, and for a frame the packed features. Header keys are part of the format: when renaming an
attribute, keep its key with `field(name=...)`.

A message has the lowest version that has all of its keys, and an optional key is left out if it
has its default. An older server then asks for an upgrade, where it would drop an unknown key, and
the sender tries again without the features that it can do without.
"""

import base64
import json
import struct
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from roomtone_device.errors import RoomtoneError

WIRE_VERSION = 3
# Each optional key, with the version that introduced it and its default.
_OPTIONAL_KEYS = {"doubted": (2, False), "speech": (2, None), "fingerprint": (3, None)}
MAX_MESSAGE_BYTES = 32_768
MAX_SECONDS = 2**33  # The limit of every timestamp and offset. As Unix time, the year 2242.

UploadState = Literal["reading", "done", "partial", "duplicate", "failed"]
_Seconds = Annotated[float, Meta(gt=-MAX_SECONDS, lt=MAX_SECONDS)]
_Source = Annotated[str, Meta(min_length=1)]
# A recording key is used as a directory name, so the pattern excludes path traversal.
_RecordingKey = Annotated[str, Meta(pattern=r"\A[0-9a-z][0-9a-z-]{0,63}\Z")]


class MalformedMessageError(RoomtoneError):
    """The bytes are not a valid message of this wire version."""


class UnsupportedVersionError(MalformedMessageError):
    """The message may be valid in another wire version, so it must not be dropped."""


class FrameMessage(Struct, frozen=True):
    """One frame of a recording, which is a contiguous microphone capture or an upload."""

    source: _Source
    recording: _RecordingKey
    """Random for the microphone; a content hash for an upload."""
    origin: _Seconds | None
    """The Unix time at which the recording started, if known."""
    offset: Annotated[float, Meta(ge=0, lt=MAX_SECONDS)]
    """Seconds from `origin` to this frame. With `recording`, it identifies the frame."""
    seconds: Annotated[float, Meta(gt=0, le=60)]
    features: bytes
    """The output of `Frame.pack`."""
    boot_id: str = field(default="", name="boot")
    """Microphone only: the boot ID. A clock step shifts all recordings of a boot together."""
    boot_time: _Seconds = field(default=0, name="booted")
    """The Unix time of that boot, as used to compute `origin`."""
    gap_cause: str = field(default="", name="after")
    """Microphone only: the cause of the gap before this recording."""
    is_clock_doubted: bool = field(default=False, name="doubted")
    """Microphone only: whether nothing has confirmed `boot_time`."""
    speech_mask: Annotated[int, Meta(ge=0, lt=2**60)] | None = field(default=None, name="speech")
    """Bit i is set if second i has speech; None if speech was not measured."""
    fingerprint: bytes | None = None
    """`Frame.fingerprint`, in the header as Base64."""


class UploadStatusMessage(Struct, frozen=True):
    """The status of a file: sent as `reading` before its frames, then with its final state."""

    source: _Source
    recording: _RecordingKey
    path: str
    state: UploadState
    start: _Seconds | None = None
    start_from: str = ""
    """The kind of metadata that gave `start`. `user` overrides all others, also later ones."""
    start_raw: str = ""
    """The original text of that metadata, and the timezone used to interpret it."""
    seconds: _Seconds = 0
    reason: str = ""
    """Why the file is partial, failed or undated, or a warning about `start`."""
    series: str = ""
    """A key shared by the parts of a split recording that all have the first part's timestamp."""
    part: Annotated[int, Meta(ge=0, lt=2**31)] = 0
    """The sort key within `series`. Each part starts at the end of the previous one."""
    replaces: str = ""
    """The recording key that this file had before data was appended.

    If it equals `recording`, the stored recording moves to `source`.
    """


class ClockStepMessage(Struct, frozen=True):
    """A step of the wall clock. Frames carry the boot time too, but none is sent in a pause."""

    source: _Source
    boot_id: str = field(name="boot")
    previous_boot_time: _Seconds = field(name="was")
    """The boot time before the step. Only recordings with it are shifted, so a repeat is safe."""
    boot_time: _Seconds = field(name="booted")
    is_clock_doubted: bool = field(default=False, name="doubted")
    """If false, the boot's dates are confirmed, also by a step of zero."""


Message = FrameMessage | UploadStatusMessage | ClockStepMessage

_MAGIC = b"RT"
_PREFIX = struct.Struct(">2sBcH")
_TYPES_BY_KIND: dict[bytes, type[Message]] = {
    b"M": FrameMessage,
    b"U": UploadStatusMessage,
    b"C": ClockStepMessage,
}
_KINDS_BY_TYPE = {message_type: kind for kind, message_type in _TYPES_BY_KIND.items()}
_ATTRIBUTES_BY_HEADER_KEY = {
    message_type: {
        field_info.encode_name: field_info.name
        for field_info in msgspec.structs.fields(message_type)
        if field_info.name != "features"
    }
    for message_type in _KINDS_BY_TYPE
}


def encode_message(message: Message) -> bytes:
    attributes = _ATTRIBUTES_BY_HEADER_KEY[type(message)]
    values = {key: getattr(message, attribute) for key, attribute in attributes.items()}
    values = {
        key: value
        for key, value in values.items()
        if key not in _OPTIONAL_KEYS or value != _OPTIONAL_KEYS[key][1]
    }
    version = _get_lowest_version(values)
    # msgspec would encode NaN as null, which turns an invalid origin into a valid one.
    header = json.dumps(values, separators=(",", ":"), default=_encode_bytes).encode()
    body = message.features if isinstance(message, FrameMessage) else b""
    return _PREFIX.pack(_MAGIC, version, _KINDS_BY_TYPE[type(message)], len(header)) + header + body


def decode_message(data: bytes) -> Message:
    """Decode `data` and validate its header. `validate_features` checks a frame's features."""
    message_type, version, body_offset = _parse_prefix(data)
    try:
        header = msgspec.json.decode(data[_PREFIX.size : body_offset], type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise MalformedMessageError(f"the header is not JSON, or not an object: {error}") from None
    # Fields with a default are required on the wire too.
    known_keys = _ATTRIBUTES_BY_HEADER_KEY[message_type].keys()
    expected_keys = [key for key in known_keys if key not in _OPTIONAL_KEYS]
    added_keys = header.keys() & known_keys & _OPTIONAL_KEYS.keys()
    lowest_version = _get_lowest_version(added_keys)
    if version > lowest_version:  # This release does not write such a message.
        raise _create_version_error(version)
    if version < lowest_version or header.keys() != {*expected_keys, *added_keys}:
        raise MalformedMessageError(
            f"invalid header keys {list(header)!r:.200}; expected {', '.join(expected_keys)}"
        )
    if message_type is FrameMessage:
        header["features"] = data[body_offset:]
    try:
        return msgspec.convert(header, message_type)
    except msgspec.ValidationError as error:
        raise MalformedMessageError(
            f"invalid header field: {error!s:.200} in {data[_PREFIX.size : body_offset]!r:.300}"
        ) from None


def remove_newest_feature(batch: list[bytes]) -> list[bytes]:
    """Return the encoded `batch` without its fingerprints or, if it has none, its speech masks."""
    reduced = [_remove_feature(data, "fingerprint") for data in batch]
    return reduced if reduced != batch else [_remove_feature(data, "speech_mask") for data in batch]


def _remove_feature(data: bytes, attribute: str) -> bytes:
    with suppress(MalformedMessageError):
        if getattr(message := decode_message(data), attribute, None) is not None:
            return encode_message(msgspec.structs.replace(message, **{attribute: None}))
    return data


def _get_lowest_version(keys: Iterable[str]) -> int:
    return max((_OPTIONAL_KEYS[key][0] for key in keys if key in _OPTIONAL_KEYS), default=1)


def _encode_bytes(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _parse_prefix(data: bytes) -> tuple[type[Message], int, int]:
    """Return the message type, the wire version and the offset of the body in `data`."""
    if not _PREFIX.size <= len(data) <= MAX_MESSAGE_BYTES:
        raise MalformedMessageError(
            f"invalid size: {len(data)} bytes; expected {_PREFIX.size} to {MAX_MESSAGE_BYTES}"
        )
    magic, version, kind, header_length = _PREFIX.unpack_from(data)
    if magic == _MAGIC and not 1 <= version <= WIRE_VERSION:
        raise _create_version_error(version)
    if magic != _MAGIC or kind not in _TYPES_BY_KIND:
        raise MalformedMessageError(
            f"invalid prefix {magic!r} with kind {kind!r}; expected {_MAGIC!r} with M, U or C"
        )
    return _TYPES_BY_KIND[kind], version, _PREFIX.size + header_length


def _create_version_error(version: int) -> UnsupportedVersionError:
    return UnsupportedVersionError(
        f"A message of wire version {version} comes from another release of roomtone. "
        "Install the same release on both ends."
    )
