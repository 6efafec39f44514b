"""Installation and removal under a temporary root, with real systemd-sysusers and systemctl."""

import os
import stat
import subprocess
from copy import replace
from pathlib import Path

import pytest

from roomtone.common.config_file import SYSTEM_CONFIG_PATH, load_config
from roomtone.deploy import installer
from roomtone.deploy.units import SERVICES
from roomtone_device.errors import RoomtoneError
from tests.support.audio_files import encode_wav, make_stepped_tone
from tests.support.commands import get_status, run_roomtone, run_service_process, wait_until

DATA_SETTING = 'data = "/var/lib/roomtone"\n'


def snapshot_tree(root):
    return {
        path: (
            metadata.st_mode,
            metadata.st_uid,
            metadata.st_gid,
            path.is_file() and path.read_bytes(),
        )
        for path in root.rglob("*")
        if (metadata := path.lstat())
    }


def get_permissions(path):
    metadata = path.stat()
    return metadata.st_uid, metadata.st_gid, stat.S_IMODE(metadata.st_mode)


def get_enabled_services(machine):
    return {name for name in SERVICES if machine.is_enabled(name)}


def test_first_install_enables_services_and_restricts_data_directory(machine, install_runner):
    previous_umask = os.umask(0o077)
    try:
        assert install_runner(owner="nobody").errors == []
    finally:
        os.umask(previous_umask)
    uid, gid = machine.find_service_ids()
    assert get_enabled_services(machine) == {"capture", "watch", "detect"}
    assert machine.resolve_path(
        "/etc/systemd/system/multi-user.target.wants/roomtone.target"
    ).is_symlink()
    assert f"roomtone:x:{gid}:nobody" in machine.resolve_path("/etc/group").read_text()
    config = load_config(machine.resolve_path(SYSTEM_CONFIG_PATH))
    assert config.data == "/var/lib/roomtone"
    for directory in (config.data, config.folders[0].path):
        assert get_permissions(machine.resolve_path(directory)) == (uid, gid, 0o2770)
    assert get_permissions(machine.resolve_path(SYSTEM_CONFIG_PATH)) == (0, gid, 0o640)
    assert get_permissions(machine.resolve_path(SYSTEM_CONFIG_PATH.parent)) == (0, 0, 0o755)


def test_only_service_group_can_access_data_and_config(machine, install_runner):
    install_runner()
    (machine.resolve_path("/var/lib/roomtone") / "diary.db").touch()

    def is_permitted(*command, groups):
        account = {"user": 65534, "group": 65534, "extra_groups": groups}
        return not subprocess.run(command, cwd=machine.root, **account).returncode

    for command in (
        ["cat", "var/lib/roomtone/diary.db"],
        ["touch", "var/lib/roomtone/paused"],
        ["cat", "etc/roomtone/config.toml"],
    ):
        assert is_permitted(*command, groups=[machine.find_service_ids().gid])
        assert not is_permitted(*command, groups=[])


def test_files_created_in_shared_directory_are_group_writable(data, tmp_path):
    data.mkdir()
    data.chmod(0o2770)
    (watched_directory := tmp_path / "inbox").mkdir()
    (watched_directory / "a.wav").write_bytes(encode_wav(make_stepped_tone(5)))
    with run_service_process("run", "--no-mic", "--watch", watched_directory):
        wait_until(lambda: get_status()["frames"])
        modes = {path.name: path.stat().st_mode & 0o067 for path in data.glob("*.*")}
    assert {"diary.db-wal", "uploads.db-wal"} < modes.keys()
    assert set(modes.values()) == {0o060}


def test_planning_modifies_no_files(machine):
    initial_snapshot = snapshot_tree(machine.root)
    plan = installer.plan_install(machine, installer.InstallOptions(owner="nobody"))
    assert "Write /etc/roomtone/config.toml" in [step.description for step in plan.steps]
    assert snapshot_tree(machine.root) == initial_snapshot


def test_reinstall_preserves_config_and_enabled_services(machine, install_runner):
    install_runner(
        f'{DATA_SETTING}zone = "Europe/Lisbon"',
        owner="nobody",
        enable_capture=False,
        enable_serve=True,
    )
    initial_snapshot = snapshot_tree(machine.root)
    install_runner(owner="nobody")
    assert snapshot_tree(machine.root) == initial_snapshot
    assert get_enabled_services(machine) == {"detect", "serve"}
    install_runner(enable_capture=True, enable_serve=False)
    assert get_enabled_services(machine) == {"detect", "capture"}
    install_runner(enable_capture=False)
    assert get_enabled_services(machine) == {"detect"}


def test_link_server_disables_detect_and_makes_key_group_readable(machine, install_runner):
    install_runner()
    (key := machine.resolve_path("/etc/roomtone/hall.key")).touch(0o600)
    key_setting = 'key = "/etc/roomtone/hall.key"'
    install_runner(f'{DATA_SETTING}[link]\nserver = "tcp://127.0.0.1:8738"\n{key_setting}')
    assert get_enabled_services(machine) == {"capture"}
    assert get_permissions(key) == (0, machine.find_service_ids().gid, 0o640)


def test_uninstall_preserves_data_for_next_install(machine, install_runner):
    install_runner(enable_serve=True, data_path=Path('/mnt/my "disk"/roomtone'))
    (database_path := machine.resolve_path('/mnt/my "disk"/roomtone/diary.db')).write_text(
        "content"
    )
    for step in installer.plan_uninstall(machine).steps:
        step.action()
    assert not any(machine.resolve_path("/etc/udev/rules.d").iterdir())
    assert not [
        path for path in machine.resolve_path("/etc/systemd").rglob("*") if not path.is_dir()
    ]
    assert installer.plan_uninstall(machine).steps == []
    assert install_runner().errors == []
    assert database_path.read_text() == "content"
    assert get_enabled_services(machine) == {"capture", "watch", "detect"}


def test_existing_data_directory_is_chowned_without_following_symlinks(machine, install_runner):
    (data := machine.resolve_path("/srv/old")).mkdir(0o700, parents=True)
    (data / "audio").mkdir(0o700)
    (data / "diary.db").touch(0o600)
    (data / "link").symlink_to(machine.resolve_path("/etc/passwd"))
    install_runner(data_path=Path("/srv/old"))
    assert get_permissions(data / "diary.db") == (*machine.find_service_ids(), 0o660)
    assert get_permissions(data / "audio") == (*machine.find_service_ids(), 0o2770)
    assert get_permissions(data / "link")[:2] == (0, 0)


@pytest.mark.parametrize(
    ("config_text", "expected_message"),
    [
        ("", "has no `data` key"),
        ('data = "~/roomtone"', "expands differently for each user"),
        (f'{DATA_SETTING}[[folders]]\npath = "~/uploads"', "expands differently for each user"),
        (f'{DATA_SETTING}[[folders]]\npath = "/srv/a/../b"', "is invalid in a systemd unit"),
        ('data = "/etc"', "is not empty and contains no roomtone database"),
        ('data = "/private/data"', "cannot access /private."),
        (
            f'{DATA_SETTING}[link]\nserver = "tcp://127.0.0.1:1"\nkey = "/home/pi/a.key"',
            "Move a.key",
        ),
    ],
)
def test_preflight_reports_invalid_config(machine, install_runner, config_text, expected_message):
    machine.resolve_path("/private").mkdir(0o700)
    [error] = install_runner(config_text).errors
    assert expected_message in error


@pytest.mark.parametrize(
    ("python", "expected_message"),
    [
        ("/home/pi/.local/python3.15", "sandbox masks home"),
        ("/root/.pyenv/python3.15", "sandbox masks home"),
        ("/private/python3.15", "roomtone cannot access /private."),
    ],
)
def test_preflight_reports_inaccessible_python(machine, python, expected_message):
    machine.resolve_path("/private").mkdir(0o700)
    symlinked_machine = replace(
        machine, program_paths=(Path("/opt/roomtone/bin/python"), Path(python))
    )
    [error] = installer.plan_install(symlinked_machine, installer.InstallOptions()).errors
    assert python in error
    assert expected_message in error


def test_unreadable_watched_directory_warns_but_masked_parent_is_ignored(machine, install_runner):
    machine.resolve_path("/home/pi/readable").mkdir(parents=True)
    machine.resolve_path("/home/pi/unreadable").mkdir(0o700)
    machine.resolve_path("/home/pi").chmod(0o700)
    sections = '[[folders]]\npath = "/home/pi/readable"\n[[folders]]\npath = "/home/pi/unreadable"'
    [note] = [
        note for note in install_runner(DATA_SETTING + sections).notes if "cannot read" in note
    ]
    assert "/home/pi/unreadable" in note


def test_invalid_options_are_rejected(install_runner):
    with pytest.raises(RoomtoneError, match="no account named"):
        install_runner(owner="no such\nm root")
    install_runner()
    with pytest.raises(RoomtoneError, match="To move it"):
        install_runner(data_path=Path("/srv/elsewhere"))


def test_dry_run_prints_steps_and_modifies_nothing(monkeypatch, data):
    assert "omit --config" in run_roomtone("install", "--dry-run", exit_code=2).stderr
    if SYSTEM_CONFIG_PATH.exists():
        pytest.skip("roomtone is installed on this machine")
    monkeypatch.delenv("ROOMTONE_CONFIG")
    stdout = run_roomtone("install", "--dry-run", "--serve", exit_code=None).stdout
    assert f"Store the data in {data}" in stdout
    assert "roomtone-watch.service roomtone-serve.service" in stdout
    assert not data.exists()
    assert not SYSTEM_CONFIG_PATH.exists()
