"""The messages between `DecoderProcess` and its worker, each encoded as one line of JSON.

A request gets a `TagsReply`. With `with_frames`, a `FrameReply` per frame and an `EndReply`
follow. An `ErrorReply` can replace any of them, and ends the response.
"""

from msgspec import Struct

from roomtone_device.timestamps.tags import Tags


class DecodeRequest(Struct, frozen=True):
    path: bytes
    """From `os.fsencode`, because a path need not be valid UTF-8."""
    with_frames: bool
    shares_cores: bool
    """Whether other workers are decoding too, so that this one should use a single core."""


class TagsReply(Struct, frozen=True, tag=True):
    tags: Tags


class FrameReply(Struct, frozen=True, tag=True):
    offset: float
    seconds: float
    features: bytes
    speech_mask: int | None
    fingerprint: bytes | None
    fraction_done: float


class SilenceReply(Struct, frozen=True, tag=True):
    """Sent for a minute without frames, so that a long silence or skip does not time out."""


class EndReply(Struct, frozen=True, tag=True):
    seconds: float
    damage: str
    note: str
    """What was left out of an undamaged file."""


class ErrorReply(Struct, frozen=True, tag=True):
    reason: str


Reply = TagsReply | FrameReply | SilenceReply | EndReply | ErrorReply
