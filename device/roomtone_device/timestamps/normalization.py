"""Rewrites the localised parts of a file name in the forms that `filenames` parses."""

import re
import unicodedata

_MORNING_MARKS = r"a\.? ?m|上午|早上|凌晨|清晨|午前|오전|vorm|ص|صباحا|ق\.ظ|π\.?μ|öö|पूर्वाह्न|дп"
_AFTERNOON_MARKS = r"p\.? ?m|下午|中午|晚上|傍晚|午後|오후|nachm|م|مساء|ب\.ظ|μ\.?μ|ös|अपराह्न|пп"
# These are ordinary abbreviations too, so they count only in capitals and beside a time.
_CAPITAL_MARKS = {"SA": "am", "CH": "pm", "PG": "am", "PTG": "pm"}
_MARK_PATTERN = re.compile(
    rf"(?<![a-zà-ÿа-яα-ω\u0621-\u064a])(?:(?P<am>{_MORNING_MARKS})|(?P<pm>{_AFTERNOON_MARKS}))"
    r"(?![a-zà-ÿа-яα-ω\u0621-\u064a])\.?",
    re.IGNORECASE,
)
_CAPITAL_MARK_PATTERN = re.compile(rf"(?<=[.:]\d\d )(?:{'|'.join(_CAPITAL_MARKS)})$")
# Syncthing, Dropbox, Nextcloud, ownCloud, Seafile and Synology append the time of a conflict.
_CONFLICT_PATTERN = re.compile(
    r"[._ -]?sync-conflict-\d.*|[._ -]conflict(?:ed)?(?:[-_ ]copy)?[-_ ]\d{4}-?\d\d-?\d\d.*"
    r"| ?\([^()]*(?:[ck]onfli[ckt]|конфликт|競合|冲突|충돌)[^()]*\d{4}[^()]*\)"
    r"|_[^_]+_[a-z]{3}-\d\d-\d{6}-\d{4}_[a-z]*conflict.*",
    re.IGNORECASE,
)
_UNIT_REPLACEMENTS = str.maketrans("년월일시분초點点", "年月日時分秒時時")


def remove_conflict_stamp(stem: str) -> str:
    return _CONFLICT_PATTERN.sub("", stem)


def normalize_digits(text: str) -> str:
    """Return `text` with ASCII digits and spaces, and without invisible direction marks."""
    return "".join(
        str(unicodedata.decimal(character, character))
        for character in unicodedata.normalize("NFKC", text)
        if unicodedata.category(character) != "Cf"
    )


def normalize_filename(stem: str) -> str:
    """Return `stem` with ASCII digits, `am` or `pm` for each such mark, and no conflict stamp."""
    stem = remove_conflict_stamp(normalize_digits(stem))
    stem = _MARK_PATTERN.sub(_replace_mark, stem.replace("صباحًا", "ص").replace("مساءً", "م"))
    stem = _CAPITAL_MARK_PATTERN.sub(lambda match: _CAPITAL_MARKS[match[0]], stem)
    return re.sub(r"(?<=\d[時时分]) (?=\d)", "", stem.translate(_UNIT_REPLACEMENTS))


def _replace_mark(match: re.Match[str]) -> str:
    mark = match.lastgroup or ""
    return match[0] if match[0].lower() == mark else mark
