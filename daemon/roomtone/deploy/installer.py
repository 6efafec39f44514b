"""Plans an installation or uninstallation as a list of steps, which a dry run only prints."""

import pwd
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from roomtone.common.config import Config
from roomtone.common.config_file import SYSTEM_CONFIG_PATH, load_config
from roomtone.common.data_directory import DataDirectory
from roomtone.deploy import preflight, units
from roomtone.deploy.machine import SERVICE_ACCOUNT, UNIT_DIRECTORY, Machine
from roomtone.deploy.privileges import drop_privileges_to_owner
from roomtone.deploy.system_commands import run_command
from roomtone.deploy.system_files import create_shared_directory, restrict_to_group, write_file
from roomtone_device.capture import state
from roomtone_device.errors import RoomtoneError

_UDEV_RULE_PATH = Path("/etc/udev/rules.d") / units.UDEV_RULE_NAME


class Step(NamedTuple):
    description: str
    action: Callable[[], object]


class Plan(NamedTuple):
    steps: list[Step]
    errors: list[str]
    """If there are any, no step may be executed."""
    notes: list[str]


@dataclass(frozen=True)
class InstallOptions:
    """For each field, None keeps the installed value, or else uses the default."""

    owner: str | None = None
    data_path: Path | None = None
    enable_capture: bool | None = None
    enable_serve: bool | None = None


def plan_install(machine: Machine, options: InstallOptions) -> Plan:
    config_text, config = _load_or_render_config(machine, options.data_path)
    enable_capture, enable_serve = options.enable_capture, options.enable_serve
    if enable_capture is None:
        enable_capture = machine.is_enabled("capture") or not machine.is_installed()
    if enable_serve is None:
        enable_serve = machine.is_enabled("serve")
    enabled_by_service = {
        "detect": not config.link.server,
        "capture": enable_capture,
        "watch": bool(config.folders),
        "serve": enable_serve,
    }
    errors = preflight.find_errors(machine, config, config_text, needs_microphone=enable_capture)
    notes = [*_check_owner(options.owner), *preflight.check_watched_directories(machine, config)]
    steps = [
        *_plan_accounts(machine, options.owner),
        *_plan_files(machine, config, config_text),
        *_plan_services(machine, config, enabled_by_service),
    ]
    return Plan(steps, errors, notes)


def plan_uninstall(machine: Machine) -> Plan:
    installed_units = [
        name for name in units.UNIT_NAMES if machine.resolve_path(UNIT_DIRECTORY / name).exists()
    ]
    steps = []
    if non_template_units := [name for name in installed_units if name != units.DOCK_UNIT]:
        if machine.is_running_system:
            steps.append(_plan_systemctl("stop", *non_template_units, "roomtone-dock@*.service"))
        steps.append(_plan_enablement(machine, "disable", non_template_units))
    for path in (*(UNIT_DIRECTORY / name for name in installed_units), _UDEV_RULE_PATH):
        if machine.resolve_path(path).exists():
            steps.append(Step(f"Remove {path}", machine.resolve_path(path).unlink))
    if not steps:
        return Plan([], [], ["roomtone's services are not installed."])
    # If the account were removed, the next account with its UID would own the data.
    note = f"The data directory, {SYSTEM_CONFIG_PATH} and the user {SERVICE_ACCOUNT} are kept."
    return Plan([*steps, *_plan_daemon_reload(machine)], [], [note])


def _load_or_render_config(machine: Machine, data_path: Path | None) -> tuple[str, Config]:
    """Return the text and parsed form of the system config, or of a new one if none exists."""
    config_path = machine.resolve_path(SYSTEM_CONFIG_PATH)
    if not config_path.exists():
        text = units.render_initial_config(data_path or units.DEFAULT_DATA_PATH)
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as temp_file:
            print(text, file=temp_file, flush=True)
            return text, load_config(Path(temp_file.name))
    config = load_config(config_path)
    if data_path and data_path != Path(config.data):
        raise RoomtoneError(
            f"{SYSTEM_CONFIG_PATH} sets `data` to {config.data}, not {data_path}. To move it, stop "
            f"{units.TARGET_UNIT}, move the directory, change `data`, and install again."
        )
    return config_path.read_text("utf-8-sig"), config


def _check_owner(owner: str | None) -> Iterator[str]:
    """Yield notes about the access of account `owner`. Raise if it does not exist."""
    if owner is None:
        yield "To let an account use the diary without sudo, install again with --owner NAME."
        return
    try:
        account = pwd.getpwnam(owner)
    except KeyError:
        raise RoomtoneError(f"There is no account named {owner!r}. Check --owner.") from None
    yield f"From the next login, {owner} needs no sudo. `roomtone doctor` checks the installation."
    if (user_config_path := Path(account.pw_dir, ".config/roomtone/config.toml")).exists():
        yield (
            f"{user_config_path} takes precedence over {SYSTEM_CONFIG_PATH}. "
            f"Remove it, or {owner} will query a different data directory."
        )


def _plan_accounts(machine: Machine, owner: str | None) -> Iterator[Step]:
    sysusers = ("systemd-sysusers", f"--root={machine.root}", "--inline")
    if not machine.find_service_ids():
        yield Step(
            f"Create the user and group {SERVICE_ACCOUNT}",
            partial(run_command, *sysusers, f'u {SERVICE_ACCOUNT} - "roomtone"'),
        )
    if owner:
        yield Step(
            f"Add {owner} to the group {SERVICE_ACCOUNT}",
            partial(run_command, *sysusers, f"m {owner} {SERVICE_ACCOUNT}"),
        )


def _plan_files(machine: Machine, config: Config, config_text: str) -> Iterator[Step]:
    def plan_write(path: Path, text: str, mode: int = 0o644) -> Step:
        return Step(f"Write {path}", partial(write_file, machine.resolve_path(path), text, mode))

    if not machine.resolve_path(SYSTEM_CONFIG_PATH).exists():
        yield plan_write(SYSTEM_CONFIG_PATH, config_text, 0o600)
    for secret_path in filter(None, (str(SYSTEM_CONFIG_PATH), config.link.key)):
        yield Step(
            f"Restrict {secret_path} to root and the group {SERVICE_ACCOUNT}",
            partial(restrict_to_group, machine, machine.resolve_path(secret_path)),
        )
    yield Step(
        f"Store the data in {config.data}, restricted to the group {SERVICE_ACCOUNT}",
        partial(create_shared_directory, machine, machine.resolve_path(config.data)),
    )
    for settings in config.folders:
        if not (path := machine.resolve_path(settings.path)).exists():
            yield Step(f"Create {settings.path}", partial(create_shared_directory, machine, path))
    for unit_name in units.UNIT_NAMES:
        unit_text = units.render_unit(unit_name, config, machine.program_paths[0])
        yield plan_write(UNIT_DIRECTORY / unit_name, unit_text)
    yield plan_write(_UDEV_RULE_PATH, units.render_udev_rule(config))


def _plan_services(
    machine: Machine, config: Config, enabled_by_service: dict[str, bool]
) -> Iterator[Step]:
    units_to_enable, units_to_disable = [units.TARGET_UNIT], []
    for service, should_enable in enabled_by_service.items():
        if should_enable:
            units_to_enable.append(units.get_unit_name(service))
        elif machine.is_enabled(service):
            units_to_disable.append(units.get_unit_name(service))
    if units_to_disable:
        yield _plan_enablement(machine, "disable", units_to_disable)
    yield _plan_enablement(machine, "enable", units_to_enable)
    yield from _plan_daemon_reload(machine)
    if machine.is_running_system:
        yield _plan_systemctl("stop", units.TARGET_UNIT)
    data_directory = DataDirectory(machine.resolve_path(config.data))
    if not enabled_by_service["capture"] and data_directory.capture_state_path.exists():
        yield Step(
            "Mark the microphone as not in use", partial(_mark_microphone_unused, data_directory)
        )
    if machine.is_running_system:
        # Starting only the target would not report a service that fails to start.
        yield _plan_systemctl("start", *units_to_enable)


def _plan_enablement(machine: Machine, subcommand: str, unit_names: list[str]) -> Step:
    """Plan `systemctl enable` or `disable`, which also work under an alternative root."""
    action = partial(run_command, "systemctl", f"--root={machine.root}", subcommand, *unit_names)
    return Step(f"Run systemctl {subcommand} {' '.join(unit_names)}", action)


def _plan_daemon_reload(machine: Machine) -> Iterator[Step]:
    # udev reloads changed rules automatically.
    if machine.is_running_system:
        yield _plan_systemctl("daemon-reload")


def _plan_systemctl(*arguments: str) -> Step:
    action = partial(run_command, "systemctl", *arguments)
    return Step(f"Run systemctl {' '.join(arguments)}", action)


def _mark_microphone_unused(data_directory: DataDirectory) -> None:
    with drop_privileges_to_owner(data_directory.root):
        state.mark_not_in_use(data_directory.capture_state_path)
