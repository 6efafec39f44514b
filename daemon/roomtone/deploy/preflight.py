"""Checks that run before `install` changes anything. Each yields messages for the user."""

import tomllib
from collections.abc import Iterator
from ctypes.util import find_library
from importlib.util import find_spec
from pathlib import Path

from roomtone.common.config import Config
from roomtone.common.config_file import SYSTEM_CONFIG_PATH
from roomtone.common.data_directory import DataDirectory
from roomtone.deploy.machine import SERVICE_ACCOUNT, Machine
from roomtone.deploy.units import DEFAULT_DATA_PATH, GPIO_GROUP, is_masked_by_sandbox

_REINSTALL_HINT = "Install Python and roomtone under /opt, as docs/pi.md shows."


def find_errors(
    machine: Machine, config: Config, config_text: str, *, needs_microphone: bool
) -> list[str]:
    """Return the problems that would prevent the installed services from running."""
    # The data directory and key checks require valid paths.
    config_errors = list(_check_config_paths(config_text)) or [
        *_check_data_directory(machine, config),
        *_check_link_key(machine, config),
    ]
    return [
        *_check_dependencies(machine, needs_microphone),
        *(_check_gpio(machine) if needs_microphone and config.gpio.is_enabled else ()),
        *_check_program_paths(machine),
        *config_errors,
    ]


def check_watched_directories(machine: Machine, config: Config) -> Iterator[str]:
    """Yield a warning for each unreadable directory. An ACL or a later mount may grant access."""
    for path in (Path(settings.path) for settings in config.folders):
        if path.is_relative_to(config.data):
            continue
        if denied_path := machine.find_inaccessible_component(path):
            yield (
                f"The user {SERVICE_ACCOUNT} cannot read {path}: permission denied on "
                f"{denied_path}. Set that directory's group to {SERVICE_ACCOUNT}, with mode g+rxs."
            )


def _check_dependencies(machine: Machine, needs_microphone: bool) -> Iterator[str]:
    if not machine.is_running_system:
        return
    if not Path("/run/systemd/system").is_dir():
        yield "systemd is not running. Start the recorder with `roomtone run` instead."
    if needs_microphone and not find_library("portaudio"):
        yield "PortAudio is not installed. Run `sudo apt install libportaudio2`, or pass --no-mic."


def _check_gpio(machine: Machine) -> Iterator[str]:
    if not machine.has_group(GPIO_GROUP):
        yield f"There is no group {GPIO_GROUP}, as Raspberry Pi OS has. Set the [gpio] pins to 0."
    if machine.is_running_system and not (find_spec("gpiozero") and find_spec("lgpio")):
        yield "[gpio] needs gpiozero and lgpio. In the clone, run `sudo ./upgrade gpio`."


def _check_program_paths(machine: Machine) -> Iterator[str]:
    for path in machine.program_paths:
        if is_masked_by_sandbox(path):
            yield (
                f"roomtone runs from {path}, but the services' sandbox masks home and temporary "
                f"directories. {_REINSTALL_HINT}"
            )
            return
        if denied_path := machine.find_inaccessible_component(path):
            yield (
                f"roomtone runs from {path}, but the user {SERVICE_ACCOUNT} cannot access "
                f"{denied_path}. Run `chmod -R o+rX` on it. Or: {_REINSTALL_HINT}"
            )
            return


def _check_config_paths(config_text: str) -> Iterator[str]:
    table = tomllib.loads(config_text)
    if "data" not in table:
        yield f'{SYSTEM_CONFIG_PATH} has no `data` key. Begin it with data = "{DEFAULT_DATA_PATH}".'
    for path in (
        table.get("data", ""),
        table.get("link", {}).get("key", ""),
        *(section["path"] for section in table.get("folders", ())),
    ):
        if path.startswith("~"):
            yield (
                f"{path} expands differently for each user. "
                f"Use an absolute path in {SYSTEM_CONFIG_PATH}."
            )
        elif not path.isprintable() or ".." in Path(path).parts:
            yield f"{path!r} is invalid in a systemd unit. Remove any .. or control characters."


def _check_data_directory(machine: Machine, config: Config) -> Iterator[str]:
    data_path = Path(config.data)
    if (denied_path := machine.find_inaccessible_component(data_path)) not in (None, data_path):
        yield (
            f"The user {SERVICE_ACCOUNT} cannot access {denied_path}. "
            "Choose a data directory outside it."
        )
    data_directory = DataDirectory(machine.resolve_path(data_path))
    root, service_ids = data_directory.root, machine.find_service_ids()
    if not root.exists() or (service_ids and root.stat().st_uid == service_ids.uid):
        return
    # `install` changes ownership recursively, which would damage a directory such as /home/pi.
    if not data_directory.database_path.exists() and any(
        path.name != "lost+found" for path in root.iterdir()
    ):
        yield (
            f"{data_path} is not empty and contains no roomtone database. "
            f"Choose a new directory, such as {data_path}/roomtone."
        )


def _check_link_key(machine: Machine, config: Config) -> Iterator[str]:
    key_path, config_directory = Path(config.link.key), SYSTEM_CONFIG_PATH.parent
    if config.link.key and not (
        key_path.parent == config_directory and machine.resolve_path(key_path).is_file()
    ):
        yield f"link.key must name a file in {config_directory}. Move {key_path.name} there."
