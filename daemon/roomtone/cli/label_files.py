"""Writes the episodes of each recording as an annotation file."""

import os
from collections.abc import Sequence
from pathlib import Path

from roomtone.analysis.label_writer import SUFFIXES_BY_LABEL_FORMAT, format_labels
from roomtone.operations.file_episodes import FileEpisode
from roomtone_device.errors import RoomtoneError
from roomtone_device.system.files import write_atomically


def plan_label_paths(
    files: Sequence[Path], format_name: str, output_directory: Path | None
) -> list[Path]:
    """Return an output path for each of `files`, beside it or mirrored under `output_directory`."""
    format_labels(format_name, [], 1, files[0])  # Report a missing extra before the analysis.
    # The infix protects the user's own labels, which are NAME.TextGrid and the like.
    suffix = f".roomtone{SUFFIXES_BY_LABEL_FORMAT[format_name]}"
    paths = [file.with_name(file.stem + suffix) for file in files]
    if output_directory:
        paths = [path.parent.resolve() / path.name for path in paths]
        root = os.path.commonpath([path.parent for path in paths])
        paths = [output_directory / path.relative_to(root) for path in paths]
    files_by_path: dict[Path, Path] = {}
    for file, path in zip(files, paths, strict=True):
        if (other := files_by_path.setdefault(path, file)) != file:
            raise RoomtoneError(f"{other} and {file} would both write {path}. Rename one.")
    return paths


def write_label_file(
    path: Path, format_name: str, episodes: Sequence[FileEpisode], audio_path: Path
) -> None:
    labels = [episode.to_label() for episode in episodes]
    text = format_labels(format_name, labels, labels[-1].end, audio_path)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text.encode())
