"""The base class of errors that are reported as a message instead of a traceback."""


class RoomtoneError(Exception):
    """An error that the user can correct. The message gives the cause, then the next step."""
