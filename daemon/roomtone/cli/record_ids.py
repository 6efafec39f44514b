"""Ids as tables show them: `e12` is an episode and `b12` a boundary, unlike `place 12`."""

import re
from typing import Literal

import click

_ID_PATTERN = re.compile(r"(e|episode|b|boundary|r|recording|place)? ?([0-9]{1,15})")
_LISTING_COMMANDS = {"episode": "episodes", "boundary": "recent", "recording": "recording list"}


def parse_record_id(text: str, kind: Literal["episode", "boundary", "recording"]) -> int | None:
    """Return the id in `text`, with or without its prefix, or None if `text` is not an id."""
    match = _ID_PATTERN.fullmatch(text.strip().lower())
    if match and not kind.startswith(match[1] or ""):
        command = _LISTING_COMMANDS[kind]
        raise click.BadParameter(
            f"expected an id such as {kind[0]}12, not {text!r}. `roomtone {command}` lists them."
        )
    return int(match[2]) if match else None


def parse_conversation_id(text: str) -> int | None:
    """Return the id in `text` such as c12, or None. A bare number means an episode."""
    match = re.fullmatch(r"(?:c|conversation) ?([0-9]{1,15})", text.strip().lower())
    return int(match[1]) if match else None


def parse_boundary_id(text: str) -> int:
    if (boundary_id := parse_record_id(text, "boundary")) is None:
        raise click.BadParameter(f"expected an id such as b12, not {text[:40]!r}.")
    return boundary_id
