"""Locating, reading and validating the config file."""

import os
from collections.abc import Iterable
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any, Literal, get_args, get_origin
lazy import tomllib

from roomtone.common.config import Config
from roomtone.common.config_rules import (
    check_condition,
    check_setting,
    find_missing_settings,
    format_suggestion,
)
from roomtone.common.data_directory import create_permission_error
from roomtone.common.paths import expand_path
from roomtone_device.errors import RoomtoneError

SYSTEM_CONFIG_PATH = Path("/etc/roomtone/config.toml")
_MAX_FILE_BYTES = 200_000
_MAX_NUMBER_MAGNITUDE = 1e12
_MAX_REPORTED_ERRORS = 50
_MAX_KEY_LENGTH = 60
_TYPE_NAMES = {
    str: "a quoted string",
    bool: "true or false",
    int: "an integer",
    float: "a number",
    list: "an array",
    dict: "a table",
}


def find_config_path() -> Path | None:
    """Return the user's config file if it exists, else the system's, else None."""
    config_home = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    # Unlike Path.expanduser, this accepts an account with no home directory, as in a container.
    user_path = Path(os.path.expanduser(config_home), "roomtone/config.toml")  # noqa: PTH111
    candidates = (user_path, SYSTEM_CONFIG_PATH)
    return next((path for path in candidates if path.exists()), None)


def load_config(path: Path | None) -> Config:
    """Read and validate the file at `path`, reporting all errors at once. None gives defaults."""
    if path is None:
        return Config()
    table = _read_table(path)
    errors: list[str] = []
    config: Config = _convert_table(Config, table, "", errors)
    # An invalid value is left at its default, and must not also be reported as missing.
    invalid_keys = {error.partition(":")[0] for error in errors}
    errors += [e for e in find_missing_settings(config) if e.partition(":")[0] not in invalid_keys]
    if errors:
        raise RoomtoneError(
            "\n  ".join([f"Invalid settings in {path}:", *errors[:_MAX_REPORTED_ERRORS]])
        )
    return _resolve_paths(config, path.parent)


def _read_table(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_FILE_BYTES + 1)
    except PermissionError:
        raise create_permission_error(path) from None
    except OSError as error:
        raise RoomtoneError(f"Cannot read the config file {path}: {error.strerror}.") from None
    if len(content) > _MAX_FILE_BYTES:
        raise RoomtoneError(
            f"{path} has more than {_MAX_FILE_BYTES} bytes, which is too large for a config "
            "file. Check --config and ROOMTONE_CONFIG."
        )
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise RoomtoneError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise RoomtoneError(f"{path} is not valid TOML: {error}.") from None
    except ValueError:
        raise RoomtoneError(f"{path} has a number with too many digits.") from None


def _resolve_paths(config: Config, base_directory: Path) -> Config:
    def resolve_path(value: str) -> str:
        return value and str((base_directory / expand_path(value)).absolute())

    return replace(
        config,
        data=resolve_path(config.data),
        folders=tuple(replace(entry, path=resolve_path(entry.path)) for entry in config.folders),
        link=replace(config.link, key=resolve_path(config.link.key)),
    )


def _convert_table(
    settings_class: Any, table: dict[str, Any], key_prefix: str, errors: list[str]
) -> Any:
    """Build `settings_class` from `table`. Append to `errors` for each invalid key, and skip it."""
    field_types = {setting.name: setting.type for setting in fields(settings_class)}
    values = {}
    for name, value in table.items():
        try:
            if name not in field_types:
                raise ValueError(f"unknown setting{format_suggestion(name, _list_keys(Config))}")
            converted = _convert_value(field_types[name], value, key_prefix + name, errors)
            check_setting(name, converted)
            values[name] = converted
        except ValueError as error:
            errors.append(f"{key_prefix}{name[:_MAX_KEY_LENGTH]}: {error}")
    return settings_class(**values)


def _convert_value(expected_type: Any, value: Any, key: str, errors: list[str]) -> Any:
    if is_dataclass(expected_type):
        check_condition(isinstance(value, dict), f"must be a table, written [{key}]")
        return _convert_table(expected_type, value, f"{key}.", errors)
    type_arguments = get_args(expected_type)
    if get_origin(expected_type) is tuple:
        item_type = type_arguments[0]
        syntax = f"[[{key}]]" if is_dataclass(item_type) else '["…", "…"]'
        check_condition(isinstance(value, list), f"must be an array, written {syntax}")
        return tuple(
            _convert_value(item_type, item, f"{key}[{position}]", errors)
            for position, item in enumerate(value, 1)
        )
    if get_origin(expected_type) is Literal:
        choices = ", ".join(filter(None, type_arguments))
        check_condition(value in type_arguments, f"must be one of {choices}")
        return value
    if type(value) is not expected_type and (expected_type, type(value)) != (float, int):
        raise ValueError(f"must be {_TYPE_NAMES[expected_type]}, not {_describe_value(value, key)}")
    if expected_type in (int, float) and not abs(value) < _MAX_NUMBER_MAGNITUDE:
        raise ValueError(f"cannot be {value}" if type(value) is float else "has too many digits")
    return value


def _list_keys(settings_class: Any, key_prefix: str = "") -> Iterable[str]:
    """Yield the dotted key of every setting in `settings_class`, recursively."""
    for setting in fields(settings_class):
        yield key_prefix + setting.name
        for nested_type in (setting.type, *get_args(setting.type)):
            if is_dataclass(nested_type):
                yield from _list_keys(nested_type, f"{setting.name}.")


def _describe_value(value: object, key: str) -> str:
    """Quote `value` briefly, or name only its type if it may contain a secret."""
    is_secret = key.startswith("events") or key.endswith("token") or isinstance(value, str)
    is_small_number = isinstance(value, int | float) and abs(value) < _MAX_NUMBER_MAGNITUDE
    if is_small_number and not is_secret:
        return str(value).lower()
    return _TYPE_NAMES.get(type(value), "a date or time")
