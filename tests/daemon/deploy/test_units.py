"""The units and the udev rule, validated by systemd-analyze and udevadm."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.paths import REPOSITORY_ROOT
from tests.support.tools import require_tool

SYSTEMD_DIRECTORY = REPOSITORY_ROOT / "systemd"
SERVICES = ["capture", "watch", "detect", "serve"]
SPECIAL_PATH = '/home/pi/a "b": 100%h\\ é'


def run_systemd_analyze(*args, **options):
    process = subprocess.run(
        [require_tool("systemd-analyze"), *args], capture_output=True, text=True, **options
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout + process.stderr


def parse_unit(service):
    lines = (SYSTEMD_DIRECTORY / f"roomtone-{service}.service").read_text().splitlines()
    return dict(line.split("=", 1) for line in lines if "=" in line and line[0] != "#")


@pytest.mark.parametrize("service", [*SERVICES, "dock@"])
def test_exposure_is_at_most_3(service):
    run_systemd_analyze(
        "security",
        "--offline=true",
        "--threshold=30",
        SYSTEMD_DIRECTORY / f"roomtone-{service}.service",
    )


@pytest.mark.parametrize("service", SERVICES)
def test_service_has_watchdog_and_always_restarts(service):
    unit = parse_unit(service)
    assert (unit["User"], unit["Type"], unit["WatchdogSec"]) == ("roomtone", "notify", "300")
    assert (unit["Restart"], unit["StartLimitIntervalSec"]) == ("always", "0")
    assert int(unit["RestartSec"]) <= 10


@pytest.mark.parametrize(
    ("service", "required_syscalls"),
    [
        ("watch", {"prctl", "setpriority", "statx", "inotify_add_watch", "flock"}),
        ("capture", {"adjtimex", "clock_adjtime", "ioctl", "semget"}),
        ("serve", {"adjtimex", "clock_adjtime", "bind"}),
        ("dock@", {"mount", "umount2", "unshare", "setresuid", "setgroups"}),
    ],
)
def test_syscall_filter_allows_required_syscalls(service, required_syscalls):
    allowed, pending = set(), parse_unit(service)["SystemCallFilter"].split()
    while pending:
        if (syscall := pending.pop()) not in allowed:
            allowed.add(syscall)
            if syscall.startswith("@"):
                lines = run_systemd_analyze("syscall-filter", syscall).splitlines()
                pending += [line.strip() for line in lines if "#" not in line]
    assert required_syscalls <= allowed
    assert "adjtimex" not in required_syscalls or "ProtectClock" not in parse_unit(service)


def test_installed_units_are_valid_and_quote_special_characters(machine, install_runner):
    install_runner(
        f'data = "/srv/my data"\n[[folders]]\npath = {json.dumps(SPECIAL_PATH)}\ndock = "BELT"'
    )
    units = sorted(machine.resolve_path("/etc/systemd/system").glob("roomtone*[et]"))
    assert len(units) == 6
    assert run_systemd_analyze("verify", "--recursive-errors=no", *units) == ""
    # The debug log contains the parsed form of each unit.
    debug_log = run_systemd_analyze(
        "verify", *units, env=os.environ | {"SYSTEMD_LOG_LEVEL": "debug"}
    )
    assert f"BindReadOnlyPaths: -{SPECIAL_PATH}:{SPECIAL_PATH}:rbind" in debug_log
    assert f"BindPaths: -{SPECIAL_PATH}:{SPECIAL_PATH}:rbind" in debug_log
    assert debug_log.count("BindPaths: /srv/my data:/srv/my data:rbind") == len(SERVICES)


@pytest.mark.parametrize("keep_copies", ["forever", "like_microphone", "until_ingested"])
def test_watch_may_write_only_to_a_directory_whose_copies_it_deletes(
    keep_copies, machine, install_runner
):
    install_runner(
        'data = "/srv/data"\n[[folders]]\npath = "/home/ana/belt"\ndock = "BELT"\n'
        f'keep_copies = "{keep_copies}"\n[[folders]]\npath = "/home/ana/inbox"'
    )

    def list_mounts(service):
        unit_path = machine.resolve_path(f"/etc/systemd/system/roomtone-{service}.service")
        return [line for line in unit_path.read_text().splitlines() if "/home/ana" in line]

    read_only = [f'BindReadOnlyPaths="-/home/ana/{name}"' for name in ("belt", "inbox")]
    writable = ['BindPaths="-/home/ana/belt"', read_only[1]]
    assert list_mounts("watch") == (read_only if keep_copies == "forever" else writable)
    assert (list_mounts("serve"), list_mounts("detect")) == (read_only, [])


@pytest.mark.parametrize(
    ("label", "dock_setting", "expected_match"),
    [
        ("BELT", "BELT", True),
        ("IC RECORDER", "IC RECORDER", True),
        ('é"$x%k*|\\', 'é"$x%k*|\\', True),
        ("BELT", "UUID", True),
        ("BACKUP", "BELT", False),
        ("BACKUP", "B*", False),
        ("BACKUP", 'x", GOTO="roomtone_dock"#', False),
    ],
)
def test_udev_rule_matches_only_configured_volumes(
    machine, install_runner, disk_image_factory, label, dock_setting, expected_match
):
    require_tool("udevadm")
    require_tool("unshare")

    def run_command(*command):
        return subprocess.check_output(command, text=True, stderr=subprocess.STDOUT).strip()

    image_path = disk_image_factory({}, label)
    if dock_setting == "UUID":
        dock_setting = run_command("blkid", "-p", "-s", "UUID", "-o", "value", image_path).upper()
    install_runner(
        f'data = "/srv/d"\n[[folders]]\npath = "/srv/belt"\ndock = {json.dumps(dock_setting)}'
    )
    # `udevadm test` writes under /run and /dev, so it runs in a private mount namespace.
    script = """set -e; mount -t tmpfs none /run; mkdir -p /run/udev/rules.d /run/dev
        cp "$1"/* /run/udev/rules.d; cp -a "$2" /run/dev; mount --bind /run/dev /dev
        udevadm test --action=add "/sys/class/block/${2#/dev/}"
    """
    loop_device = run_command("losetup", "--find", "--show", "--read-only", image_path)
    try:
        rules = machine.resolve_path("/etc/udev/rules.d")
        udev_log = run_command("unshare", "--mount", "sh", "-c", script, "sh", rules, loop_device)
    finally:
        run_command("losetup", "--detach", loop_device)
    assert "ID_FS_TYPE=ext4" in udev_log
    assert "90-roomtone-dock.rules:" not in udev_log  # The prefix of a syntax warning.
    assert (
        f"SYSTEMD_WANTS=roomtone-dock@{Path(loop_device).name}.service" in udev_log
    ) == expected_match
    assert ("UDISKS_AUTO=0" in udev_log) == expected_match


def test_only_capture_with_gpio_settings_may_open_the_gpio_chips(machine, install_runner):
    def find_gpio_units():
        paths = machine.resolve_path("/etc/systemd/system").glob("roomtone*[et]")
        return [path for path in paths if "gpio" in path.read_text()]

    install_runner()
    assert find_gpio_units() == []
    config_text = 'data = "/var/lib/roomtone"\ngpio.led_pin = 27'
    assert "no group gpio" in install_runner(config_text).errors[0]
    with machine.resolve_path("/etc/group").open("a") as file:
        print("gpio:x:997:", file=file)
    assert install_runner(config_text).errors == []
    (unit_path,) = find_gpio_units()
    assert unit_path.name == "roomtone-capture.service"
    debug_log = run_systemd_analyze(
        "verify", unit_path, env=os.environ | {"SYSTEMD_LOG_LEVEL": "debug"}
    )
    for device in ("/dev/gpiochip0", "/dev/gpiochip4", "char-alsa"):
        assert f"DeviceAllow: {device} rw\n" in debug_log
    assert "SupplementaryGroups: gpio audio" in debug_log and "DevicePolicy: closed" in debug_log
    run_systemd_analyze("security", "--offline=true", "--threshold=30", unit_path)
