"""Finds the audio files in directories, with the source and the settings of each."""

import logging
import os
import re
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
lazy import mimetypes

from roomtone_device.ingest.sources import derive_source
from roomtone_device.settings import DirectorySettings

log = logging.getLogger(__name__)

SIDECAR_SUFFIX = ".start"
# The last few formats cannot be decoded. They are listed so that the user gets an error for them.
_AUDIO_SUFFIX_PATTERN = re.compile(
    r"\.(mp[234]|wave?|bwf|rf64|w64|flac|og[ga]|opus|spx|m4[ab]|aac|3g[pa2]|3gpp|wma|asf|amr|awb"
    r"|aif[fc]?|au|caf|wv|web[ma]|mk[av]|qta|qt|mov|m4[rv]|ogv|wmv|m2?ts|ts|mpe?g|mp[ag]a?"
    r"|avi|flv|e?ac3|adts|ape|tta|snd|dss|ds2|dvf|msv|wac|w4v)$",
    re.IGNORECASE,
)
_TEMPORARY_FILE_PATTERN = re.compile(r"^[.~]|\.(tmp|temp|part|partial)\.\w+$", re.IGNORECASE)
_IGNORED_DIRECTORY_PATTERN = re.compile(
    r"\..*|\$?recycle.*|#recycle|trash(es)?|system volume information"
    r"|lost\+found|lost\.dir|@eadir|__macosx",
    re.IGNORECASE,
)
_MIN_RECORDING_BYTES = 1 << 14
# Plaud's copy of each WAV, databases, and the temporary files of downloads.
_NON_AUDIO_SUFFIX_PATTERN = re.compile(r"\.(asr|db|log|tmp|temp|part|partial|crdownload)$", re.I)


@dataclass(frozen=True)
class ScannedFile:
    """A snapshot of a file at scan time."""

    path: str
    root: Path
    """The configured directory that contains the file, or else the scanned directory."""
    directory_settings: DirectorySettings
    signature: str
    """Changes with the file, its sidecar, or the settings that affect its start time."""
    is_source_forced: bool = False
    """Whether the source also applies if the file's recording is already stored in another."""

    def get_source(self, serial: str) -> str:
        settings = self.directory_settings
        source = settings.source or derive_source(
            Path(self.path), self.root, serial, is_docked=bool(settings.dock)
        )
        return re.sub(":{2,}", ":", source)  # Two colons mark the source of another recorder.


def is_possible_recording(path: str) -> bool:
    """Return whether the file at `path`, which has no audio suffix, may nevertheless be audio."""
    name, media_type = Path(path).name, mimetypes.guess_file_type(path)[0] or "audio/"
    if _TEMPORARY_FILE_PATTERN.search(name) or _NON_AUDIO_SUFFIX_PATTERN.search(name):
        return False
    with suppress(OSError):
        is_media = media_type.startswith(("audio/", "video/", "application/octet-stream"))
        return is_media and Path(path).stat().st_size >= _MIN_RECORDING_BYTES
    return False


def is_audio_filename(name: str) -> bool:
    return bool(_AUDIO_SUFFIX_PATTERN.search(name)) and not _TEMPORARY_FILE_PATTERN.search(name)


class DirectoryScanner:
    def __init__(
        self,
        configured_directories: Sequence[DirectorySettings],
        excluded_directories: Collection[Path],
    ) -> None:
        """Index the settings by path. `excluded_directories` are scanned only if given as roots."""
        self._settings_by_path = {
            Path(settings.path).resolve(): settings for settings in configured_directories
        }
        self._excluded_directories = excluded_directories
        self.skipped_paths: set[str] = set()
        """The files that scans passed over because of their names."""

    def scan_file(self, path: Path, root: Path) -> ScannedFile:
        root, settings = self._find_settings(path.parent, root)
        return _build_scanned_file(str(path), root, settings, with_sidecar=True)

    def scan_directories(self, *roots: Path) -> Iterator[ScannedFile]:
        """Yield each audio file under `roots` once, in natural sort order."""
        visited = set(map(_get_inode, self._excluded_directories)) - set(map(_get_inode, roots))
        for root in sorted(roots):
            pending = [root]
            while pending:
                directory = pending.pop()
                if (inode := _get_inode(directory)) and inode not in visited:
                    visited.add(inode)
                    files, directories = _list_directory(directory)
                    pending += [directory / name for name in reversed(directories)]
                    yield from self._scan_audio_files(directory, root, files)

    def _scan_audio_files(
        self, directory: Path, root: Path, names: list[str]
    ) -> Iterator[ScannedFile]:
        root, settings = self._find_settings(directory, root)
        sidecars = {
            name.removesuffix(SIDECAR_SUFFIX) for name in names if name.endswith(SIDECAR_SUFFIX)
        }
        for name in names:
            if not is_audio_filename(name):
                self.skipped_paths.add(f"{directory}/{name}")
                continue
            yield _build_scanned_file(
                f"{directory}/{name}", root, settings, with_sidecar=name in sidecars
            )

    def _find_settings(self, directory: Path, root: Path) -> tuple[Path, DirectorySettings]:
        for ancestor in (directory, *directory.parents):
            settings = self._settings_by_path.get(ancestor)
            if settings := settings or self._settings_by_path.get(ancestor.resolve()):
                return ancestor, settings
        return root, DirectorySettings()


def _build_scanned_file(
    path: str, root: Path, settings: DirectorySettings, *, with_sidecar: bool
) -> ScannedFile:
    # ctime detects new content under a reused name, from a pocket recorder without a clock.
    timestamp_settings = (
        f"{settings.zone}{settings.pattern}{float(settings.clock_error)}{settings.mtime}"
    )
    sidecar = get_stat_signature(path + SIDECAR_SUFFIX) if with_sidecar else ""
    return ScannedFile(
        path,
        root,
        settings,
        f"{get_stat_signature(path)} {sidecar} {zlib.crc32(timestamp_settings.encode())}",
    )


def get_stat_signature(path: str) -> str:
    try:
        stat_result = os.stat(path)  # noqa: PTH116 (a Path for each file would double a scan's cost)
    except OSError:
        return ""
    return f"{stat_result.st_size}:{stat_result.st_mtime_ns}:{stat_result.st_ctime_ns}"


def _get_inode(directory: Path) -> tuple[int, int] | None:
    try:
        stat_result = directory.stat()
    except OSError:
        return None
    return stat_result.st_dev, stat_result.st_ino


def _list_directory(directory: Path) -> tuple[list[str], list[str]]:
    """Return the names of the files and of the non-ignored subdirectories, in natural order."""
    try:
        with os.scandir(directory) as listing:
            entries = sorted(listing, key=lambda entry: _get_natural_sort_key(entry.name))
    except OSError as error:
        log.warning("Cannot list %s: %s. Check its permissions.", directory, error.strerror)
        return [], []
    files, directories = [], []
    for entry in entries:
        with suppress(OSError):  # A dangling or circular symlink.
            if entry.is_file():
                files.append(entry.name)
            elif entry.is_dir() and not _IGNORED_DIRECTORY_PATTERN.fullmatch(entry.name):
                directories.append(entry.name)
    return files, directories


def _get_natural_sort_key(name: str) -> list[tuple[int, str]]:
    # The suffix is excluded, so that "a.wav" sorts before "a-01.wav".
    return [
        (len(part) * (index % 2), part)
        for index, part in enumerate(re.split(r"(\d+)", name.rpartition(".")[0] or name))
    ]


def escape_non_utf8(name: str) -> str:
    """Escape the bytes of a file name that are not UTF-8, because messages must be valid UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")
