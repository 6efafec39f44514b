"""Derives the name of a source from a file's path."""

import re
from functools import lru_cache
from pathlib import Path

_DEVICE_DIRECTORY_PATTERN = re.compile(
    r".*/((?i:record|rec_file|voice|folder[_ ]?(\d+|[a-e])|dss_fld[a-e]|zoom\d{4})"
    r"|RECORDER|PRIVATE|STEREO|4CH|MTR|MUSIC|SOUND|NOTES|CALLS|Data)"
    r"|PRIVATE/SONY|(VOICE|RECORD)/[A-E]"
)
"""Matches `parent/name` of the directories that pocket recorders create."""
_YEAR, _MONTH, _DAY = r"(?:19[7-9]|20[0-4])\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_DATE_DIRECTORY_PATTERN = re.compile(
    rf"20[1-4]\d|{_YEAR}[-_. ]?{_MONTH}"
    rf"|(?:{_YEAR}|[12]\d){_MONTH}{_DAY}(?:[-_. T]?\d[-\d_. ]{{3,}})?"
    rf"|\d\d(?:\d\d)?([-_. ])\d\d?\1\d\d?[-\d_. T]*|\d\d?([-_. ])\d\d?\2{_YEAR}[-\d_. T]*"
    rf"|{_DAY}{_DAY}{_YEAR}|{_MONTH}[-_.]{_YEAR}"
)
_DATE_PART_PATTERN = re.compile(r"\d\d?(?:[-_.]?\d\d){0,2}")
_PARTICIPANT_PATTERN = re.compile(r"(?i:(?:p|s|id|sub|subj|subject|participant)[-_ ]?)?\d+")
_FILENAME_SERIAL_PATTERN = re.compile(r"(S4[A-Z]\d{5}|[S2]M[A-Z3]\d{5})_|(\d{4,10})\.\d{12}\b")


@lru_cache(maxsize=1)  # Each status of a file names its source again.
def derive_source(path: Path, root: Path, serial: str, *, is_docked: bool) -> str:
    """Name the pocket recorder of the file at `path`, which was found under `root`."""
    if not serial and (match := _FILENAME_SERIAL_PATTERN.match(path.name)):
        serial = match[1] or match[2]
    subdirectories = [parent for parent in reversed(path.parents) if root in parent.parents]
    if is_docked and subdirectories and subdirectories[0].name.isdigit():
        del subdirectories[0]  # Docking puts a file whose name is taken under 2/, 3/ and so on.
    names = [parent.name for parent in subdirectories if not _is_layout_directory(parent, path)]
    ancestors = (
        parent.name for parent in (root, *root.parents) if not _is_layout_directory(parent, path)
    )
    name = (names[0] if names else next(ancestors, "")) or "uploads"
    return " ".join([name, *filter(_PARTICIPANT_PATTERN.fullmatch, names[1:]), serial]).strip()


def _is_layout_directory(directory: Path, file_path: Path) -> bool:
    """Return whether `directory` organises one pocket recorder's files, and does not name it."""
    name, parent_name = directory.name, directory.parent.name
    if _DATE_DIRECTORY_PATTERN.fullmatch(name):
        # The directory 2019 is a participant's if the file in it is from another year.
        year_match = re.search(rf"(?<!\d)({_YEAR})[-_.]?{_MONTH}[-_.]?{_DAY}", file_path.name)
        return len(name) != 4 or not year_match or abs(int(year_match[1]) - int(name)) <= 1
    if _DATE_PART_PATTERN.fullmatch(name) and len(name) != 3:  # A month, a day or a time.
        return bool(parent_name) and _is_layout_directory(directory.parent, file_path)
    return bool(_DEVICE_DIRECTORY_PATTERN.fullmatch(f"{parent_name}/{name}"))
