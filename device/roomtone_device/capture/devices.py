"""Selects the input device and its format, and explains why none is available."""

import errno
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from roomtone_device.capture import alsa
from roomtone_device.capture.errors import MICROPHONE_UNAVAILABLE, MicrophoneError
from roomtone_device.capture.input_format import InputFormat
from roomtone_device.capture.portaudio import load_sounddevice
from roomtone_device.settings import MicrophoneSettings

type Device = dict[str, Any]

# A higher maximum is that of a sound server or a mixer, whose further channels hold no microphone.
_MAX_MICROPHONE_CHANNELS = 8
# Only a device with no hardware behind it, such as ALSA's `file`, accepts more channels.
_MAX_HARDWARE_CHANNELS = 256
_EXPLANATIONS_BY_ERRNO = {
    errno.EBUSY: "is busy: another program is using it. Close that program; "
    "`fuser -v /dev/snd/*` names it.",
    errno.EACCES: "cannot be opened: permission denied. Add this account to the group audio "
    "(`sudo usermod -aG audio $USER`), and log in again.",
}


def list_input_devices() -> list[Device]:
    return [device for device in load_sounddevice().query_devices() if device["max_input_channels"]]


def select_device(name: str) -> Device:
    """Select a device by `name`, because USB device indices change on reconnection."""
    devices = list_input_devices()
    if name:
        # Names copied from a device list include ALSA's card number, as in "(hw:1,0)".
        search_text = name.split(" (hw:")[0].casefold()
        candidates = [device for device in devices if search_text in device["name"].casefold()]
    else:
        if all(device["name"] != "default" for device in devices):
            check_devices_can_open(["default"])  # Another microphone is no substitute.
        search_text, default_index = "", load_sounddevice().default.device[0]
        # A Pi's default card has no input, so fall back to any input device.
        candidates = sorted(devices, key=lambda device: device["index"] != default_index)
    if candidates:
        return candidates[0]
    check_devices_can_open(
        other for other in alsa.list_device_names() if search_text in other.casefold()
    )
    names = ", ".join(repr(device["name"]) for device in devices)
    raise MicrophoneError(
        "no microphone",
        f"No microphone has {name!r} in its name. Plug it in, or set microphone.device to one of: "
        f"{names}."
        if devices
        else "No microphone was found. Plug one in, or for uploads only, `roomtone run --no-mic`.",
    )


def check_devices_can_open(device_names: Iterable[str]) -> None:
    """Raise MicrophoneError for the first of `device_names` that is busy or forbidden."""
    for name in device_names:
        if error_number := alsa.find_open_error(name):
            message = f"The microphone {name!r} {_EXPLANATIONS_BY_ERRNO[error_number]}"
            raise MicrophoneError(MICROPHONE_UNAVAILABLE, message)


def select_format(device: Device, settings: MicrophoneSettings) -> InputFormat:
    """Return the native format of `device`, with the overrides in `settings`."""
    native = _get_native_format(device)
    return InputFormat(
        settings.sample_rate or native.sample_rate,
        settings.channels or native.channel_count,
        settings.sample_format or native.sample_format,
    )


def _get_native_format(device: Device) -> InputFormat:
    # These values serve a device that is not ALSA's, such as one of JACK.
    rate, max_channels = int(device["default_samplerate"]), device["max_input_channels"]
    capabilities = alsa.Capabilities(rate, 1, min(2, max_channels), has_wide_format=True)
    with suppress(OSError):
        capabilities = alsa.query_capabilities(device["name"])
    rate, min_channels, max_channels, has_wide_format = capabilities
    if max_channels > _MAX_HARDWARE_CHANNELS:
        return InputFormat()
    channels = max_channels if max_channels <= _MAX_MICROPHONE_CHANNELS else max(2, min_channels)
    return InputFormat(rate, channels, "int32" if has_wide_format else "int16")
