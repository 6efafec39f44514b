"""Adapts messages that were written for a terminal to the web UI."""

import re
import shlex
from typing import NamedTuple

from roomtone.common.config_file import find_config_path
from roomtone.web.context import get_app_context

_SENTENCE_SEPARATOR = re.compile(r"(?<=[.?]) +(?=[A-Z`])")
_COMMAND_PATTERN = re.compile(r"`(?:roomtone|sudo|systemctl|journalctl)\b|(?<!\S)--[a-z]")


class SplitMessage(NamedTuple):
    cause: str
    command_hint: str
    """The sentences that name a shell command or an option."""


def split_message(message: str) -> SplitMessage:
    """Separate the command hints from `message`. Its first sentence is always the cause."""
    first_sentence, *sentences = _SENTENCE_SEPARATOR.split(message)
    hints = [sentence for sentence in sentences if _COMMAND_PATTERN.search(sentence)]
    causes = [first_sentence, *(sentence for sentence in sentences if sentence not in hints)]
    return SplitMessage(" ".join(causes), " ".join(hints))


def format_command(command: str) -> str:
    """Append to a roomtone `command` the options that select this server's diary."""
    context = get_app_context()
    options = ["--data", str(context.data_directory.root)]
    if context.config_path and context.config_path != find_config_path():
        options += ["--config", str(context.config_path.absolute())]
    return f"{command} {shlex.join(options)}"
