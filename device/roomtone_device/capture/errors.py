"""The error that ends a capture process."""

from roomtone_device.errors import RoomtoneError

MICROPHONE_UNAVAILABLE = "microphone unavailable"


class MicrophoneError(RoomtoneError):
    def __init__(self, cause: str, message: str) -> None:
        super().__init__(message)
        self.cause = cause
        """A short label, stored as the cause of the gap."""
