"""The rules that settings must meet beyond their types. A config that meets them can run."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any
lazy import time
lazy from difflib import get_close_matches
lazy from ipaddress import ip_address
lazy from zoneinfo import ZoneInfo, available_timezones

from roomtone.common.config import Config
from roomtone.common.paths import expand_path
from roomtone_device.errors import RoomtoneError
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY
from roomtone_device.timestamps.quiet_hours import parse_daily_span
lazy from roomtone.common import urls

MIN_TOKEN_LENGTH = 16
_MAX_TEXT_LENGTH = 4000
_MAX_SOURCE_LENGTH = 200
# A pocket recorder's clock may have reset to 1970. Corrected times stay within the wire's limit.
_MAX_CLOCK_ERROR_SECONDS = 100 * 365 * SECONDS_PER_DAY


def check_setting(name: str, value: Any) -> None:
    """Raise ValueError if `value` is invalid for the field `name` of any table."""
    if isinstance(value, str):
        check_condition(len(value) <= _MAX_TEXT_LENGTH, f"exceeds {_MAX_TEXT_LENGTH} characters")
        has_control_code = any(unicodedata.category(character) == "Cc" for character in value)
        check_condition(
            not has_control_code,
            "cannot contain control characters; a backslash is literal only in 'single quotes'",
        )
    if value != "" and name in _VALIDATORS:
        _VALIDATORS[name](value)


def find_missing_settings(config: Config) -> Iterator[str]:
    for key, value in ("data", config.data), ("microphone.source", config.microphone.source):
        if not value:
            yield f"{key}: cannot be empty; remove the line to use the default"
    for position, entry in enumerate(config.folders, 1):
        if not entry.path:
            yield f"folders[{position}].path: is required"
    if config.gpio.led_pin and config.gpio.led_pin == config.gpio.button_pin:
        yield f"gpio.led_pin: must differ from gpio.button_pin, which is {config.gpio.led_pin} too"
    if config.link.server and not config.link.key:
        yield "link.key: is required with link.server; create a key with `roomtone keys NAME`"
    if not config.web.host:
        yield "web.host: cannot be empty; remove the line to use the default"
    elif not config.web.token and _is_network_address(config.web.host):
        yield f"web.token: is required, because {config.web.host} is not a loopback address"


def format_suggestion(name: str, valid_names: Iterable[str]) -> str:
    """Suggest the one of `valid_names` whose last component is most similar to that of `name`."""
    by_suffix = {key.replace("/", ".").split(".")[-1].lower(): key for key in sorted(valid_names)}
    matches = get_close_matches(name.split("/")[-1].lower(), by_suffix, n=1, cutoff=0.5)
    return f"; did you mean {by_suffix[matches[0]]}?" if matches else ""


def check_condition(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)


def _is_network_address(host: str) -> bool:
    with suppress(ValueError):  # `serve` checks a host name once it has resolved it.
        return host != "127.0.0.1" and not ip_address(host.strip("[]")).is_loopback
    return False


def _check_range(minimum: float, maximum: float, value: float) -> None:
    check_condition(minimum <= value <= maximum, f"must be {minimum} to {maximum}, not {value}")


def _check_timezone(name: str) -> None:
    try:
        ZoneInfo(name)
    except KeyError, ValueError, OSError:
        suggestion = format_suggestion(name, available_timezones())
        raise ValueError(f"unknown timezone {name!r}{suggestion}") from None


def _check_path(path: str) -> None:
    try:
        expand_path(path)
    except RoomtoneError as error:
        raise ValueError(str(error)) from None


def _check_source(source: str) -> None:
    check_condition(source.strip(), "cannot be blank")
    check_condition(len(source) <= _MAX_SOURCE_LENGTH, f"exceeds {_MAX_SOURCE_LENGTH} characters")
    check_condition("::" not in source, "cannot contain ::, which marks another recorder's source")


def _check_pattern(pattern: str) -> None:
    """Check that strptime parses what strftime writes with `pattern`."""
    try:
        time.strptime(time.strftime(pattern, time.gmtime(0)), pattern)
    except (ValueError, re.error) as error:
        raise ValueError(f"is not a valid strptime format: {error}") from None


def _check_token(token: str) -> None:
    length = len(token.strip())
    message = f"has only {length} characters; use a secret of {MIN_TOKEN_LENGTH} characters or more"
    check_condition(length >= MIN_TOKEN_LENGTH, message)


_VALIDATORS: dict[str, Callable[[Any], object]] = {
    **dict.fromkeys(("data", "path", "key"), _check_path),
    "zone": _check_timezone,
    "source": _check_source,
    "sample_rate": lambda rate: _check_range(4000, 768_000, rate) if rate else None,
    "channels": partial(_check_range, 0, 64),
    **dict.fromkeys(
        ("button_pin", "led_pin"), lambda pin: _check_range(2, 27, pin) if pin else None
    ),
    "quiet_hours": lambda spans: [parse_daily_span(span) for span in spans],
    "pattern": _check_pattern,
    "clock_error": partial(_check_range, -_MAX_CLOCK_ERROR_SECONDS, _MAX_CLOCK_ERROR_SECONDS),
    "listen": lambda endpoint: urls.check_tcp_endpoint(endpoint, allow_wildcard=True),
    "server": lambda endpoint: urls.check_tcp_endpoint(endpoint, allow_wildcard=False),
    "mqtt": lambda url: urls.parse_broker_url(url),
    "mqtt_topic": lambda topic: check_condition(
        not re.search(r"[+#]|^\$", topic), "cannot contain + or #, or start with $"
    ),
    "webhook": lambda url: urls.check_webhook_url(url),
    "webhook_token": lambda token: check_condition(token.isascii(), "must be ASCII"),
    "host": lambda host: urls.check_host(host.strip("[]")),
    "port": partial(_check_range, 0, 65_535),
    "token": _check_token,
    **dict.fromkeys(
        ("penalty", "scan_seconds"),
        lambda value: check_condition(value > 0, f"must be above 0, not {value}"),
    ),
    **dict.fromkeys(
        ("keep_audio_days", "min_free_mb", "settle_seconds"),
        lambda value: check_condition(value >= 0, f"must be 0 or more, not {value}"),
    ),
}
