"""The `import` operation: reads a whole file, and then applies it as one edit."""

import re
import sqlite3
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

from roomtone.analysis.label import Label
from roomtone.analysis.labels import MIN_UNIX_TIMESTAMP, read_labels
from roomtone.common.context import AppContext
from roomtone.common.text import sanitize_text
from roomtone.importing.files import (
    LABEL_SUFFIXES,
    hash_content,
    parse_evidence,
    read_limited_bytes,
)
from roomtone.operations.edits.apply import EditReport, apply_reported_edit
from roomtone.operations.edits.imports import ImportCounts, ImportLabels, ImportStays
from roomtone.pipeline.reader import open_reader
from roomtone.storage.connection import WriteConnection
from roomtone.storage.sources import list_sources
from roomtone.storage.timelines import get_source_timeline
from roomtone.storage.uploads import list_uploads, resolve_upload
from roomtone_device.errors import RoomtoneError

_MAX_LABEL_OVERLAP_SECONDS = 30  # Manually drawn regions rarely abut exactly.
# What an export writes for an episode without a name. Place numbers change, so they state nothing.
_UNNAMED_LABEL_PATTERN = re.compile(r"|unknown|place [0-9]+")


@dataclass(frozen=True)
class LabelOptions:
    """Where labels apply. Offsets count from `start`, or from the start of `upload_path`."""

    source: str | None = None
    upload_path: Path | None = None
    start: float | None = None


def import_file(
    context: AppContext, path: Path, options: LabelOptions | None = None
) -> tuple[ImportCounts, EditReport]:
    if context.config.link.server:
        raise RoomtoneError(
            f"The diary is stored at {context.config.link.server}. Import {path.name} there."
        )
    data, name = read_limited_bytes(path), sanitize_text(path.name)
    options = options or LabelOptions()
    if path.suffix.lower() in LABEL_SUFFIXES:
        all_labels = _separate_labels(path, read_labels(path, context.timezone))
        labels = [label for label in all_labels if not _UNNAMED_LABEL_PATTERN.fullmatch(label.name)]
        if not labels:
            raise RoomtoneError(f"No label in {path} names a place. Add the names.")
        with open_reader(context.data_directory) as db:
            origin, timelines = _locate_labels(db, path, labels, options)
        labels = [replace(x, start=x.start + origin, end=x.end + origin) for x in labels]
        counts, report = apply_reported_edit(
            context, ImportLabels(name, hash_content(data), labels, timelines)
        )
        return replace(counts, skipped=counts.skipped + len(all_labels) - len(labels)), report
    evidence = parse_evidence(path, data, context.timezone, time.time())
    if options != LabelOptions():
        raise RoomtoneError(
            f"{path} has no labels, so give it without --source, --file or --start."
        )
    WriteConnection(context.data_directory).close()  # A track may come before the first audio.
    return apply_reported_edit(context, ImportStays(name, hash_content(data), evidence))


def describe_import(path: Path, counts: ImportCounts, report: EditReport) -> str:
    noun = "labels" if path.suffix.lower() in LABEL_SUFFIXES else "stays"
    details = {
        "already in the diary": counts.known,
        "moved or cancelled": counts.removed,
        "names suggested by waypoints": counts.suggested,
        "entries skipped": counts.skipped,
    }
    parts = [f"new {noun}: {counts.added}", *(f"{k}: {n}" for k, n in details.items() if n)]
    return sanitize_text(f"Imported {path.name} ({', '.join(parts)}). {report.reach}".strip())


def _separate_labels(path: Path, labels: Sequence[Label]) -> list[Label]:
    """End each region, and each point label, no later than the start of the next label."""
    separated = []
    for label, following in zip_longest(labels, labels[1:]):
        if following and label.end - following.start > _MAX_LABEL_OVERLAP_SECONDS:
            raise RoomtoneError(
                f"In {path}, the labels {label.name[:40]!r} and {following.name[:40]!r} overlap by "
                f"{label.end - following.start:.0f} s. Give the labels of one source at a time."
            )
        is_cut = following and (label.end == label.start or label.end > following.start)
        separated.append(replace(label, end=following.start) if is_cut else label)
    return separated


def _locate_labels(
    db: sqlite3.Connection, path: Path, labels: Sequence[Label], options: LabelOptions
) -> tuple[float, list[str]]:
    """Return the time to add to the labels, and the timelines that they apply to."""
    has_dates = labels[0].start >= MIN_UNIX_TIMESTAMP
    if has_dates and options.start is not None:
        raise RoomtoneError(f"The labels in {path} have dates, so give it without --start.")
    upload_path = options.upload_path
    if not has_dates and options.start is None:
        upload_path = upload_path or _find_labelled_upload(db, path)
    if upload_path:
        recording, _ = resolve_upload(db, upload_path)
        return 0 if has_dates else recording.start, [recording.timeline]
    sources = [options.source] if options.source else list_sources(db)
    return options.start or 0, list(map(get_source_timeline, sources))


def _find_labelled_upload(db: sqlite3.Connection, path: Path) -> Path:
    stem = path.stem.removesuffix(".labels")
    paths = {Path(upload.path) for upload in list_uploads(db)}
    matches = [upload_path for upload_path in paths if stem in (upload_path.stem, upload_path.name)]
    matches = [match for match in matches if match.parent == path.resolve().parent] or matches
    if len(matches) != 1:
        raise RoomtoneError(
            f"The labels in {path} are offsets, and {len(matches)} uploads are named {stem!r}. "
            "Give the upload with --file or the time of offset 0 with --start, "
            "or name the labels like their audio file."
        )
    return matches[0]
