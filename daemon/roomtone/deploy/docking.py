"""Docking: mounts a configured pocket recorder and copies its new audio files."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo

from roomtone.common.config import Config
from roomtone.deploy.dock_copier import DockCopier
from roomtone.deploy.privileges import drop_privileges_to_owner
from roomtone.deploy.volumes import Volume, unshare_mount_namespace
from roomtone_device.errors import RoomtoneError
from roomtone_device.ingest.scanner import DirectoryScanner
from roomtone_device.settings import DirectorySettings
from roomtone_device.timestamps.filenames import parse_filename

_PLAYBACK_DIRECTORY_PATTERN = re.compile("music|podcasts?|audio ?books?|audible|ringtones", re.I)
_RECORDING_NAME_PATTERN = re.compile(r"(?:TASCAM|DR[-\dA-Z]{2,5}|\d{6})_\d{4}|(?:REC|ZOOM)_?\d{3}")


@dataclass
class DockResult:
    copied_count: int = 0
    skipped_count: int = 0
    failed_count: int = 0


def dock_device(config: Config, device: Path, report_progress: Callable[[str], None]) -> DockResult:
    """Copy the new audio files on `device`, and call `report_progress` for each copy or failure."""
    volume = Volume.probe_device(device)
    settings = _find_directory_settings(volume, config)
    output_directory = Path(settings.path)
    timezone = ZoneInfo(settings.zone) if settings.zone else config.tzinfo
    copier = DockCopier(output_directory, config.microphone.min_free_mb)
    result = DockResult()
    unshare_mount_namespace()
    local_mtimes = _read_local_mtimes(volume) if volume.is_fat else {}
    with (
        volume.mount_read_only() as mount_point,
        drop_privileges_to_owner(output_directory),
        copier.lock_manifest(),
    ):
        for relative_path, mtime in _scan_audio_mtimes(mount_point).items():
            if _is_playback_file(relative_path):
                report_progress(f"{relative_path} was skipped: it is in a directory for playback.")
                continue
            local_mtime = local_mtimes.get(relative_path)
            utc_mtime = mtime if local_mtime is None else convert_local_mtime(local_mtime, timezone)
            try:
                copy_path = copier.copy_if_new(
                    mount_point / relative_path, relative_path, utc_mtime
                )
            except (OSError, RoomtoneError) as error:
                cause = f"{error.strerror}." if isinstance(error, OSError) else error
                report_progress(f"{relative_path} was not copied: {cause}")
                result.failed_count += 1
            else:
                if copy_path:
                    report_progress(f"Copied and verified {copy_path}")
                    result.copied_count += 1
                else:
                    result.skipped_count += 1
    return result


def _read_local_mtimes(volume: Volume) -> dict[Path, float]:
    """Return each mtime on a FAT or exFAT `volume` that has no UTC offset, read as UTC."""
    if existing := volume.find_existing_mount():  # Its options cannot be varied.
        offset = existing.get_fat_offset_seconds(volume.filesystem_type)
        return {path: mtime + offset for path, mtime in _scan_audio_mtimes(existing.target).items()}
    # FAT stores local time, and exFAT optionally adds a UTC offset. The kernel does not report
    # whether one is present, but an mtime without one changes with the mount's `time_offset`.
    with volume.mount_read_only(utc_offset_minutes=60) as mount_point:
        shifted_mtimes = _scan_audio_mtimes(mount_point)
    with volume.mount_read_only() as mount_point:
        mtimes = _scan_audio_mtimes(mount_point)
    return {
        path: mtime for path, mtime in mtimes.items() if shifted_mtimes.get(path, mtime) != mtime
    }


def _is_playback_file(relative_path: Path) -> bool:
    """Return whether the user put the file on the device to listen to it."""
    if not any(map(_PLAYBACK_DIRECTORY_PATTERN.fullmatch, relative_path.parent.parts)):
        return False
    # Tascam devices and some phone apps record into MUSIC.
    parsed_name = parse_filename(relative_path.stem)
    has_start = bool(parsed_name and parsed_name.interpretations)
    return not (has_start or _RECORDING_NAME_PATTERN.match(relative_path.stem))


def convert_local_mtime(local_mtime: float, timezone: tzinfo | None) -> float:
    """Return the Unix time of `local_mtime`, a local time in `timezone` that was read as UTC."""
    return datetime.fromtimestamp(local_mtime, UTC).replace(tzinfo=timezone).timestamp()


def _find_directory_settings(volume: Volume, config: Config) -> DirectorySettings:
    # Pocket recorders of one model share a label, so a UUID match takes precedence.
    for is_match in (volume.has_uuid, volume.has_label):
        for settings in config.folders:
            if settings.dock and is_match(settings.dock):
                if not Path(settings.path).is_dir():
                    raise RoomtoneError(f"{settings.path} is not a directory. Create or mount it.")
                return settings
    raise RoomtoneError(
        f"{volume.device} was not mounted: no `dock` setting matches its label or UUID. "
        f'To copy from it, add dock = "{volume.uuid}" to a [[folders]] section.'
    )


def _scan_audio_mtimes(mount_point: Path) -> dict[Path, float]:
    """Return the mtime of each file that the watcher would ingest, by relative path."""
    paths = (Path(file.path) for file in DirectoryScanner((), ()).scan_directories(mount_point))
    return {path.relative_to(mount_point): path.stat().st_mtime for path in paths}
