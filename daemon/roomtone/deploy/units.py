"""Renders the packaged systemd units, udev rule and config file for one installation."""

import json
import re
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from roomtone.common.config import Config
from roomtone.deploy.volumes import encode_label

DEFAULT_DATA_PATH = Path("/var/lib/roomtone")
SERVICES = ("detect", "capture", "watch", "serve")
TARGET_UNIT = "roomtone.target"
DOCK_UNIT = "roomtone-dock@.service"
UDEV_RULE_NAME = "90-roomtone-dock.rules"
GPIO_GROUP = "gpio"

# gpiozero's lgpio driver opens gpiochip0 or, on a Pi 5 that has it, gpiochip4.
_GPIO_DIRECTIVES = (
    f"SupplementaryGroups={GPIO_GROUP}",
    "DeviceAllow=/dev/gpiochip0 rw",
    "DeviceAllow=/dev/gpiochip4 rw",
)
# The units' ProtectHome and PrivateTmp mount an empty directory over each of these.
_MASKED_DIRECTORIES = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")
_TEMPLATE_PYTHON_PATH = "/opt/roomtone/bin/python"
_UDEV_DEFAULT_BRANCH = '\nGOTO="roomtone_end"\n'
_UNIT_HEADER = "# Written by `roomtone install`. Make changes with `systemctl edit`.\n"


def get_unit_name(service: str) -> str:
    return f"roomtone-{service}.service"


UNIT_NAMES = (TARGET_UNIT, *map(get_unit_name, SERVICES), DOCK_UNIT)


def is_masked_by_sandbox(path: Path) -> bool:
    return any(path.is_relative_to(directory) for directory in _MASKED_DIRECTORIES)


def render_unit(unit_name: str, config: Config, python_path: Path) -> str:
    replacements = {
        _TEMPLATE_PYTHON_PATH: _quote_unit_path(python_path),
        str(DEFAULT_DATA_PATH): _quote_unit_path(config.data),
    }
    template = _read_template("systemd", unit_name)
    text = re.sub("|".join(replacements), lambda match: replacements[match[0]], template)
    lines = list(_render_bind_mounts(unit_name, config))
    if unit_name == get_unit_name("capture") and config.gpio.is_enabled:
        lines += _GPIO_DIRECTIVES
    return _UNIT_HEADER + text.replace("[Service]", "\n".join(["[Service]", *lines]))


def render_udev_rule(config: Config) -> str:
    matches = "\n"
    for settings in config.folders:
        if settings.dock:
            # udev versions parse backslashes differently, so match each with the wildcard `?`.
            pattern = encode_label(settings.dock).replace("\\", "?")
            matches += f'ENV{{ID_FS_LABEL_ENC}}=="{pattern}", GOTO="roomtone_dock"\n'
            matches += f'ENV{{ID_FS_UUID_ENC}}=="{pattern.lower()}|{pattern.upper()}", '
            matches += 'GOTO="roomtone_dock"\n'
    template = _read_template("systemd", UDEV_RULE_NAME)
    return template.replace(_UDEV_DEFAULT_BRANCH, matches + _UDEV_DEFAULT_BRANCH.lstrip())


def render_initial_config(data_path: Path) -> str:
    """Return the default config with `data` set to `data_path`, watching `data_path`/uploads."""
    data_line = f"data = {_quote_toml_path(data_path)}"
    text = re.sub(r"(?m)^data = .*", lambda _: data_line, _read_template("config.toml"))
    return (
        "# After a change, run `sudo roomtone install` again.\n"
        f"{text}\n[[folders]]\npath = {_quote_toml_path(data_path / 'uploads')}\n"
    )


def _render_bind_mounts(unit_name: str, config: Config) -> Iterator[str]:
    for settings in config.folders:
        path = Path(settings.path)
        optional_path = _quote_unit_path(f"-{path}")
        deletes_copies = unit_name == get_unit_name("watch") and settings.keep_copies != "forever"
        if deletes_copies or (unit_name == DOCK_UNIT and settings.dock):
            yield f"BindPaths={optional_path}"
        # An unmasked directory is already readable, including file systems mounted on it later.
        elif (
            unit_name in (get_unit_name("watch"), get_unit_name("serve"))
            and is_masked_by_sandbox(path)
            and not path.is_relative_to(config.data)
        ):
            yield f"BindReadOnlyPaths={optional_path}"


def _quote_unit_path(path: Path | str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", str(path)).replace("%", "%%") + '"'


def _quote_toml_path(path: Path) -> str:
    return json.dumps(str(path), ensure_ascii=False)


def _read_template(*path_parts: str) -> str:
    return files("roomtone_data").joinpath(*path_parts).read_text("utf-8")
