"""`roomtone dock` on real file systems, through loop devices."""

import fcntl
import os
import random
import signal
import subprocess
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from roomtone.deploy import dock_copier
from roomtone.deploy.docking import convert_local_mtime
from roomtone_device.errors import RoomtoneError
from tests.support.audio_files import encode_wav, make_stepped_tone
from tests.support.commands import run_json, run_roomtone, start_roomtone, wait_until
from tests.support.tools import require_tool


def make_random_bytes(seed, size=300_000):
    return random.Random(seed).randbytes(size)


def read_copied_files(output_directory):
    files = {
        str(path.relative_to(output_directory)): path.read_bytes()
        for path in output_directory.rglob("*")
        if path.is_file()
    }
    return {name: content for name, content in files.items() if not name.startswith(".docked")}


def is_attached(image_path):
    return bool(subprocess.check_output(["losetup", "--associated", image_path]))


@pytest.fixture
def output_directory(tmp_path, config):
    (path := tmp_path / "belt").mkdir()
    config.write_text(f'[[folders]]\npath = "{path}"\ndock = "BELT"\nzone = "Europe/Berlin"\n')
    return path


def test_audio_files_are_copied_with_mtimes_and_device_is_unmodified(
    disk_image_factory, output_directory
):
    audio_files = {
        "RECORD/A.WAV": encode_wav(make_stepped_tone(5)),
        "-$(id) \x1b[2J\n.mp3": make_random_bytes(1),
        "\udcff.mp3": make_random_bytes(2),
    }
    (outside_path := output_directory.parent / "outside.txt").write_text("outside the device")
    ignored_files = {
        "SETUP.TXT": b"x",
        "._A.WAV": b"x",
        ".Trashes/B.WAV": b"x",
        "TRASH/B.WAV": b"x",
        "link.wav": outside_path,
    }
    image_path = disk_image_factory(audio_files | ignored_files)
    original_bytes = image_path.read_bytes()
    stdout = run_roomtone("dock", image_path).stdout
    assert read_copied_files(output_directory) == audio_files
    assert "\x1b" not in stdout
    assert stdout.splitlines()[3].startswith("3 copied, 0 already copied")
    assert image_path.read_bytes() == original_bytes
    assert not is_attached(image_path)
    run_roomtone("ingest", output_directory / "RECORD")
    assert run_json("files")[0]["start"] == "2026-03-02T08:59:55+00:00"


def test_second_dock_copies_only_new_files_even_if_copy_was_deleted(
    disk_image_factory, output_directory
):
    initial_files = {"A.WAV": make_random_bytes(1), "B.WAV": make_random_bytes(2)}
    run_roomtone("dock", disk_image_factory(initial_files))
    (output_directory / "A.WAV").unlink()
    image_path = disk_image_factory(initial_files | {"C.WAV": make_random_bytes(3)})
    assert "1 copied, 2 already" in run_roomtone("dock", image_path).stdout
    assert set(read_copied_files(output_directory)) == {"B.WAV", "C.WAV"}


def test_name_collision_with_equal_size_and_mtime_overwrites_nothing(
    disk_image_factory, output_directory
):
    for seed in (1, 2, 3):
        run_roomtone("dock", image_path := disk_image_factory({"REC.WAV": make_random_bytes(seed)}))
    (output_directory / ".docked").unlink()
    assert "0 copied, 1 already" in run_roomtone("dock", image_path).stdout
    assert read_copied_files(output_directory) == {
        "REC.WAV": make_random_bytes(1),
        "2/REC.WAV": make_random_bytes(2),
        "3/REC.WAV": make_random_bytes(3),
    }


def test_music_is_skipped_unless_the_device_recorded_it(disk_image_factory, output_directory):
    names = ["MUSIC/Album/01 Song.mp3", "PODCASTS/Episode.mp3", "MUSIC/TASCAM_0001.wav"]
    stdout = run_roomtone("dock", disk_image_factory(dict.fromkeys(names, b"x"))).stdout
    assert set(read_copied_files(output_directory)) == {"MUSIC/TASCAM_0001.wav"}
    assert "01 Song.mp3 was skipped" in stdout


def test_device_that_is_already_mounted_is_copied(disk_image_factory, output_directory, tmp_path):
    audio_files = {"A.WAV": make_random_bytes(1)}
    (mount_point := tmp_path / "desktop mount").mkdir()
    subprocess.run(["mount", disk_image_factory(audio_files), mount_point], check=True)
    try:
        device = subprocess.check_output(["findmnt", "-no", "SOURCE", mount_point], text=True)
        run_roomtone("dock", device.strip())
        (mount_point / "still writable").touch()
    finally:
        subprocess.run(["umount", mount_point], check=True)
    assert read_copied_files(output_directory) == audio_files


def test_unconfigured_volume_is_not_mounted(disk_image_factory, output_directory):
    process = run_roomtone(
        "dock", disk_image_factory({"A.WAV": make_random_bytes(1)}, label="BACKUP"), exit_code=1
    )
    assert "was not mounted" in process.stderr
    assert not any(output_directory.iterdir())


def test_uuid_match_takes_precedence_over_label(
    disk_image_factory, output_directory, config, tmp_path
):
    image_path = disk_image_factory({"A.WAV": make_random_bytes(1)})
    uuid = subprocess.check_output(
        ["blkid", "-p", "-s", "UUID", "-o", "value", image_path], text=True
    )
    with config.open("a") as file:
        file.write(f'[[folders]]\npath = "second"\ndock = "{uuid.strip().upper()}"')
    assert "is not a directory" in run_roomtone("dock", image_path, exit_code=1).stderr
    (tmp_path / "second").mkdir()
    run_roomtone("dock", image_path)
    assert read_copied_files(output_directory) == {}
    assert set(read_copied_files(tmp_path / "second")) == {"A.WAV"}


def test_device_without_file_system_is_rejected(root_privileges, output_directory, config):
    require_tool("blkid")
    assert "has no file system" in run_roomtone("dock", config, exit_code=1).stderr


def test_copy_is_rejected_below_min_free_mb(disk_image_factory, output_directory, config):
    config.write_text(config.read_text() + "[microphone]\nmin_free_mb = 1e11")
    image_path = disk_image_factory({"A.WAV": make_random_bytes(1)})
    assert "Free disk space" in run_roomtone("dock", image_path, exit_code=1).stdout
    assert read_copied_files(output_directory) == {}


def test_read_error_leaves_only_complete_files_and_next_dock_copies_the_rest(
    disk_image_factory, output_directory
):
    audio_files = {f"{index}.WAV": make_random_bytes(index, 4_000_000) for index in range(4)}
    image_path = disk_image_factory(audio_files)
    original_bytes = image_path.read_bytes()
    loop_device = subprocess.check_output(
        ["losetup", "-f", "--show", "-r", image_path], text=True
    ).strip()
    try:
        truncation_offset = (
            max(original_bytes.index(content[:64]) for content in audio_files.values()) + 1_000_000
        )
        with (output_directory / ".docked").open("w") as manifest:
            fcntl.flock(manifest, fcntl.LOCK_EX)
            process = start_roomtone(
                "dock", loop_device, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
            )
            wait_until(lambda: loop_device in Path(f"/proc/{process.pid}/mounts").read_text())
            os.truncate(image_path, truncation_offset)
            subprocess.run(["losetup", "--set-capacity", loop_device], check=True)
        assert b"3 copied, 0 already copied, 1 failed" in process.communicate()[0]
    finally:
        subprocess.run(["losetup", "--detach", loop_device], check=True)
    assert process.returncode == 1
    assert len(read_copied_files(output_directory)) == 3
    assert read_copied_files(output_directory).items() < audio_files.items()
    image_path.write_bytes(original_bytes)
    assert "1 copied, 3 already" in run_roomtone("dock", image_path).stdout
    assert read_copied_files(output_directory) == audio_files


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_terminated_dock_leaves_nothing_mounted(
    disk_image_factory, output_directory, signal_number
):
    audio_files = {f"{index}.WAV": make_random_bytes(index) for index in range(60)}
    image_path = disk_image_factory(audio_files)
    with start_roomtone(
        "dock", image_path, stdout=subprocess.PIPE, env=os.environ | {"TMPDIR": image_path.parent}
    ) as process:
        process.stdout.readline()
        process.send_signal(signal_number)
    wait_until(lambda: not is_attached(image_path))
    run_roomtone("dock", image_path)
    assert read_copied_files(output_directory) == audio_files


def test_copy_with_checksum_mismatch_is_discarded(tmp_path, output_directory, monkeypatch):
    (source := tmp_path / "A.WAV").write_bytes(make_random_bytes(1))
    monkeypatch.setattr(
        dock_copier.shutil,
        "copyfileobj",
        lambda _, temp_file: temp_file.write(make_random_bytes(2)),
    )
    copier = dock_copier.DockCopier(output_directory, min_free_mb=0)
    with copier.lock_manifest(), pytest.raises(RoomtoneError, match="differs"):
        copier.copy_if_new(source, Path("A.WAV"), 0)
    assert read_copied_files(output_directory) == {}


def test_copies_inherit_owner_group_and_mode_of_output_directory(disk_image_factory, config):
    with tempfile.TemporaryDirectory() as directory:  # UID 65534 cannot access tmp_path.
        os.chown(directory, 65534, 12345)
        Path(directory).chmod(0o750)
        config.write_text(f'[[folders]]\npath = "{directory}"\ndock = "BELT"')
        run_roomtone("dock", disk_image_factory({"RECORD/A.WAV": make_random_bytes(1)}))
        stat = Path(directory, "RECORD/A.WAV").stat()
    assert (stat.st_uid, stat.st_gid, stat.st_mode & 0o777) == (65534, 12345, 0o640)


@pytest.mark.parametrize(("month", "utc_hour"), [(1, 11), (7, 10)])
def test_local_mtime_uses_utc_offset_of_its_date(month, utc_hour):
    noon = datetime(2026, month, 2, 12, tzinfo=UTC)
    timestamp = convert_local_mtime(noon.timestamp(), ZoneInfo("Europe/Berlin"))
    assert timestamp == noon.replace(hour=utc_hour).timestamp()


def test_fat_mtimes_are_interpreted_in_configured_timezone(
    loop_devices, output_directory, tmp_path
):
    if "vfat" not in Path("/proc/filesystems").read_text():
        pytest.skip("the kernel has no vfat driver loaded")
    (source := tmp_path / "A.WAV").write_bytes(make_random_bytes(1))
    noon = datetime(2026, 7, 2, 12, tzinfo=UTC).timestamp()
    os.utime(source, (noon, noon))
    subprocess.run(
        [require_tool("mkfs.vfat"), "-C", "-n", "BELT", image_path := tmp_path / "fat", "8192"],
        check=True,
    )
    subprocess.run([require_tool("mcopy"), "-m", "-i", image_path, source, "::"], check=True)
    run_roomtone("dock", image_path)
    assert (output_directory / "A.WAV").stat().st_mtime == noon - 2 * 3600
