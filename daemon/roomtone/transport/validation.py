"""The validation that every message passes, whether it comes by socket, spool or `ingest`."""

import logging
from collections.abc import Iterable

from roomtone.common.data_directory import DataDirectory
from roomtone.transport.rejected import save_rejected_messages
from roomtone_device.features.fingerprint import validate_fingerprint
from roomtone_device.features.frame import validate_features
from roomtone_device.protocol.messages import (
    FrameMessage,
    MalformedMessageError,
    Message,
    UnsupportedVersionError,
    decode_message,
)

log = logging.getLogger(__name__)


def decode_and_validate(data: bytes) -> Message:
    """Decode `data`, raising MalformedMessageError if its header or features are invalid."""
    message = decode_message(data)
    if isinstance(message, FrameMessage):
        try:
            validate_features(message.seconds, message.features)
            if message.fingerprint is not None:
                validate_fingerprint(message.fingerprint)
        except ValueError as error:
            raise MalformedMessageError(str(error)) from None
    return message


def decode_valid_messages(
    encoded_messages: Iterable[bytes], data_directory: DataDirectory
) -> list[Message]:
    """Return the valid messages, and save the malformed ones in `data_directory`.

    Raise UnsupportedVersionError for another wire version, and OSError if saving fails.
    """
    messages, rejected = [], []
    for data in encoded_messages:
        try:
            messages.append(decode_and_validate(data))
        except UnsupportedVersionError:
            raise
        except MalformedMessageError as error:
            log.warning("Rejected a malformed message, and kept it in spool/rejected: %s.", error)
            rejected.append(data)
    if rejected:
        save_rejected_messages(data_directory, rejected)
    return messages
