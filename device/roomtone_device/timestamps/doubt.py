"""Encodes the date doubt of an upload in its `reason`, which every server version stores."""

_PREFIX = "The times are doubtful: "


def format_date_doubt(cause: str) -> str:
    """Return a sentence for the end of a `reason`."""
    return _PREFIX + cause


def split_date_doubt(reason: str) -> tuple[str, str]:
    """Return `reason` without the sentence from `format_date_doubt`, and that sentence or ""."""
    before, prefix, cause = reason.partition(_PREFIX)
    return before.strip(), prefix + cause
