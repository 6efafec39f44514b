"""Queries ALSA for what PortAudio omits: an input's native format, and why it cannot open.

PortAudio sees an ALSA `plug` device accept any format, although `plug` resamples with no filter
and keeps only the first channel. It also omits a busy or forbidden device from its list.
"""

import ctypes
import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ctypes import byref, c_char_p, c_uint, c_void_p
from functools import cache
from pathlib import Path
from typing import NamedTuple

_STREAM_CAPTURE = 1
_NONBLOCK = 0x1
_NO_AUTO_CONVERSION = 0x10000 | 0x20000 | 0x40000  # Of the rate, the channels and the format.
_COMMON_RATES = (48_000, 44_100, 32_000, 16_000, 96_000)
_WIDE_FORMATS = (b"S32_LE", b"S24_3LE", b"S24_LE", b"FLOAT_LE")
_PROC_DIRECTORY = Path("/proc/asound")
_DEVICE_DIRECTORY = Path("/dev/snd")


class Capabilities(NamedTuple):
    sample_rate: int
    """The first supported rate of `_COMMON_RATES`, or else the highest."""
    min_channels: int
    max_channels: int
    has_wide_format: bool
    """Whether a format with more than 16 bits is supported."""


def query_capabilities(device_name: str) -> Capabilities:
    """Return what PortAudio's `device_name` delivers without conversion, or raise OSError."""
    alsa, parameters = _load_library(), c_void_p()
    with _open_pcm(device_name) as pcm:
        _check_result(alsa.snd_pcm_hw_params_malloc(byref(parameters)))
        try:
            _check_result(alsa.snd_pcm_hw_params_any(pcm, parameters))
            min_channels, max_channels, max_rate = c_uint(), c_uint(), c_uint()
            alsa.snd_pcm_hw_params_get_channels_min(parameters, byref(min_channels))
            alsa.snd_pcm_hw_params_get_channels_max(parameters, byref(max_channels))
            alsa.snd_pcm_hw_params_get_rate_max(parameters, byref(max_rate), None)
            test_rate = alsa.snd_pcm_hw_params_test_rate
            test_format = alsa.snd_pcm_hw_params_test_format
            rates = (rate for rate in _COMMON_RATES if test_rate(pcm, parameters, rate, 0) == 0)
            formats = map(alsa.snd_pcm_format_value, _WIDE_FORMATS)
            return Capabilities(
                next(rates, max_rate.value),
                min_channels.value,
                max_channels.value,
                any(test_format(pcm, parameters, value) == 0 for value in formats),
            )
        finally:
            alsa.snd_pcm_hw_params_free(parameters)


def find_open_error(device_name: str) -> int | None:
    """Return EBUSY or EACCES if that prevents opening PortAudio's `device_name`, else None."""
    if address := _match_hardware_address(device_name):
        node = _DEVICE_DIRECTORY / f"pcmC{address[1]}D{address[2]}c"
        if node.exists() and not os.access(node, os.R_OK | os.W_OK):
            return errno.EACCES
    try:
        with _open_pcm(device_name):
            return None
    except PermissionError:
        return errno.EACCES
    except OSError as error:
        return errno.EBUSY if error.errno in (errno.EBUSY, errno.EAGAIN) else None


def list_device_names() -> list[str]:
    """List the hardware inputs, then the configured devices, named as PortAudio names them."""
    return [*_list_hardware_inputs(), *_iter_configured_devices()]


def _list_hardware_inputs() -> list[str]:
    with suppress(OSError):  # The directory is absent without a sound driver.
        cards_text, pcm_text = ((_PROC_DIRECTORY / name).read_text() for name in ("cards", "pcm"))
        card_names = dict(re.findall(r"(?m)^ *(\d+) \[.*?\]: .*? - (.*)$", cards_text))
        return [
            f"{card_names.get(card, 'Card')}: {name} (hw:{card},{device})"
            for card, device, name in re.findall(
                r"(?m)^0?(\d+)-0?(\d+): .*? : (.*?) :.* capture \d+$", pcm_text
            )
        ]
    return []


def _iter_configured_devices() -> Iterator[str]:
    alsa, root, node = _load_library(), c_void_p(), c_void_p()
    if alsa.snd_config_update_ref(byref(root)) < 0:
        return
    try:
        if alsa.snd_config_search(root, b"pcm", byref(node)) < 0:
            return
        position, end = alsa.snd_config_iterator_first(node), alsa.snd_config_iterator_end(node)
        while position != end:
            entry, name = alsa.snd_config_iterator_entry(c_void_p(position)), c_char_p()
            alsa.snd_config_get_id(c_void_p(entry), byref(name))
            yield os.fsdecode(name.value or b"")
            position = alsa.snd_config_iterator_next(c_void_p(position))
    finally:
        alsa.snd_config_unref(root)


def _match_hardware_address(device_name: str) -> re.Match[str] | None:
    return re.search(r"hw:(\d+),(\d+)(?=\)$)", device_name)


@contextmanager
def _open_pcm(device_name: str) -> Iterator[c_void_p]:
    alsa, pcm = _load_library(), c_void_p()
    address = _match_hardware_address(device_name)
    pcm_name = os.fsencode(address[0] if address else device_name)
    mode = _NONBLOCK | _NO_AUTO_CONVERSION
    _check_result(alsa.snd_pcm_open(byref(pcm), pcm_name, _STREAM_CAPTURE, mode))
    try:
        yield pcm
    finally:
        alsa.snd_pcm_close(pcm)


def _check_result(result: int) -> None:
    if result < 0:
        raise OSError(-result, os.strerror(-result))


@cache
def _load_library() -> ctypes.CDLL:
    library = ctypes.CDLL("libasound.so.2")
    for name in ("first", "next", "end", "entry"):
        getattr(library, f"snd_config_iterator_{name}").restype = c_void_p
    return library
