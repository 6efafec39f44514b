"""Completion scripts that keep a name as one word. click's own split it, or leave it unquoted."""

import os
import re
import shlex
from contextlib import suppress

from click.shell_completion import (
    BashComplete,
    CompletionItem,
    FishComplete,
    ZshComplete,
    add_completion_class,
    split_arg_string,
)

# Appended to a partial line, so that its last word exists even if it is empty.
_CURSOR = "\0"


class _BashComplete(BashComplete):
    """Parses the line itself, because bash splits COMP_WORDS at each `:` and `=`."""

    source_template = """\
%(complete_func)s() {
    mapfile -t COMPREPLY < <(COMP_LINE=${COMP_LINE:0:COMP_POINT} COMP_REPLACED=$2 \\
        %(complete_var)s=bash_complete "${1/#\\~/$HOME}" | grep .)
}
complete -o default -o nosort -F %(complete_func)s %(prog_name)s
"""

    def complete(self) -> str:
        """Return the texts that can replace COMP_REPLACED, the end of the current word."""
        line = os.environ["COMP_LINE"]
        kept_line = line.removesuffix(os.environ["COMP_REPLACED"])
        *arguments, word = _split_partial_line(line)[1:] or [""]
        kept_length, quote = len(_split_partial_line(kept_line)[-1]), _find_open_quote(kept_line)
        return "\n".join(
            _quote_word((_get_option_prefix(word) + item.value)[kept_length:], quote)
            for item in self.get_completions(arguments, word)
            if item.type == "plain"  # With no match, bash completes file names.
        )


class _ZshComplete(ZshComplete):
    def get_completions(self, args: list[str], incomplete: str) -> list[CompletionItem[str]]:
        items = super().get_completions(args, incomplete)
        for item in items:
            item.value = _get_option_prefix(incomplete) + item.value
        return items


class _FishComplete(FishComplete):
    source_template = FishComplete.source_template.replace("split", "split --max 1")


def register_shells() -> None:
    for completion_class in (_BashComplete, _ZshComplete, _FishComplete):
        add_completion_class(completion_class)


def _get_option_prefix(word: str) -> str:
    """Return the `--option=` of `word`, which click leaves out of its completions."""
    return match[0] if (match := re.match(r"-[^=]*=", word)) else ""


def _split_partial_line(line: str) -> list[str]:
    return [word.removesuffix(_CURSOR) for word in split_arg_string(line + _CURSOR)]


def _find_open_quote(line: str) -> str:
    for quote in ("", "'", '"'):
        with suppress(ValueError):
            shlex.split(line + quote)
            return quote
    return ""


def _quote_word(text: str, quote: str) -> str:
    """Quote `text` for bash. Readline merges the first `quote` with the one that was typed."""
    match quote:
        case "'":
            text = text.replace("'", r"'\''")
        case '"':
            text = re.sub(r'["$`\\]', r"\\\g<0>", text).replace("!", r'"\!"')
        case _:
            text = re.sub(r"[^\w%+,./\-\x80-\U0010ffff]", r"\\\g<0>", text)
    return quote + text + quote
