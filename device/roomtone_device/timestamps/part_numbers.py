"""Parses the part number in the file name of a split recording."""

import re

from roomtone_device.timestamps.filenames import ParsedTimestamp
from roomtone_device.timestamps.tags import Tags


def split_part_number(
    stem: str, parsed_name: ParsedTimestamp | None, tags: Tags, is_from_tag: bool
) -> tuple[str, int]:
    """Split `stem` into a base name and a part number, which orders files with equal starts."""
    suffix = ""
    if is_from_tag and not parsed_name and (numbered := re.fullmatch(r"(.*\d)(\D+)", stem, re.A)):
        stem, suffix = numbered.groups()  # Splitting tools also write "01 walk" and "walk (2)".
    match = re.search(r"([-_ ]*(?:p(?:ar)?t?[-_ ]?)?)(?<!\d)(\d{1,4})$", stem, re.I | re.A)
    if not match or (parsed_name and stem.endswith(parsed_name.text)):
        return stem + suffix, 0
    # A multitrack device writes one file per track, all with the same start.
    is_track = re.search(
        r"(?:tr(?:ac)?k?|ch(?:annel)?|mic|in|[-_ ]t|\d[sm])[-_ ]?\d\d?$", stem, re.I
    )
    if is_track or ("bext" in tags.start_times and re.search(r"[-_]\d$", stem)):
        return stem + suffix, 0
    return stem[: match.start()] + suffix, int(match[2])
