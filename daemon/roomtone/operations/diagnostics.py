"""The active checks of `doctor`. Each fault names its cause and the next step."""

import importlib.util
import os
import sqlite3
import stat
import tempfile
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import zmq

from roomtone.common.context import AppContext
from roomtone.common.service_locks import is_service_running
from roomtone.operations.status import get_status
from roomtone.pipeline.reader import open_reader
from roomtone.storage.boots import list_boots
from roomtone.storage.connection import has_database
from roomtone.storage.integrity import find_corruption
from roomtone.transport.client import get_server_address
from roomtone.transport.receiver import bind_tcp_endpoint
from roomtone_device.capture import muting, state
from roomtone_device.capture.archive import get_free_mb
from roomtone_device.capture.gpio import open_led
from roomtone_device.capture.input_check import InputReport, measure_input, request_input_report
from roomtone_device.capture.recorder_clock import get_recorder_time
from roomtone_device.capture.stream import InputStream
from roomtone_device.errors import RoomtoneError
from roomtone_device.system import clock
from roomtone_device.transport.connection import REQUEST_ID_BYTES, STATUS_STORED, connect_socket

_REPLY_TIMEOUT_MS = 3000
_INPUT_REPORT_TIMEOUT_SECONDS = 12
_WRITE_TEST_BYTES = 4096


class Finding(NamedTuple):
    check: str
    verdict: Literal["ok", "note", "fault"]
    detail: str


def run_diagnostics(context: AppContext, *, check_microphone: bool) -> list[Finding]:
    checks: dict[str, Callable[[AppContext], Iterator[Finding]]] = {
        "data": _check_data_directory,
        "diary": _check_database,
        "health": _check_health,
        "link": _check_link,
        "folder": _check_upload_directories,
        "mqtt": _check_mqtt_library,
        "clock": _check_clock,
    }
    if check_microphone:
        checks["microphone"] = _check_microphone
    findings = [Finding("config", "ok", str(context.config_path or "no file; using the defaults"))]
    for name, run_check in checks.items():
        try:
            findings += run_check(context)
        except (RoomtoneError, OSError, sqlite3.Error) as error:
            findings.append(Finding(name, "fault", str(error)))
    return findings


def _check_data_directory(context: AppContext) -> Iterator[Finding]:
    root = context.data_directory.root
    context.data_directory.create()
    with tempfile.TemporaryFile(dir=root) as test_file:
        test_file.write(bytes(_WRITE_TEST_BYTES))
        test_file.flush()
        os.fsync(test_file.fileno())
    if root.stat().st_mode & stat.S_IRWXO:
        yield Finding("data", "note", f"Other accounts have access. Run `chmod o= {root}`.")
    yield Finding("data", "ok", f"{root} is writable, with {get_free_mb(root):.0f} MB free")


def _check_database(context: AppContext) -> Iterator[Finding]:
    data_directory = context.data_directory
    if has_database(data_directory) and (fault := find_corruption(data_directory.database_path)):
        data_directory.corruption_marker_path.touch()
        detail = f"The database is corrupt ({fault}). Restart the detector to repair it."
        yield Finding("diary", "fault", detail)


def _check_health(context: AppContext) -> Iterator[Finding]:
    """Report the problems of `status`, except before the first use."""
    if has_database(context.data_directory) or context.data_directory.capture_state_path.exists():
        for problem in get_status(context)["problems"]:
            yield Finding("health", "fault", problem)


def _check_link(context: AppContext) -> Iterator[Finding]:
    server = context.config.link.server
    if not server and not is_service_running(context.data_directory, "detect"):
        if endpoint := context.config.link.listen:
            with zmq.Context() as zmq_context, zmq_context.socket(zmq.PUB) as socket:
                bind_tcp_endpoint(socket, endpoint)
        yield Finding("link", "note", "The detect service is not running. Start `roomtone run`.")
    elif _is_server_responding(context):
        yield Finding("link", "ok", "the detect service responds")
    elif server:
        detail = (
            f"No response from {server}. Check that it runs with link.listen set, and that "
            "`roomtone keys` there created the key."
        )
        yield Finding("link", "fault", detail)
    else:
        detail = "The detect service runs, but does not respond. If this persists, restart it."
        yield Finding("link", "fault", detail)


def _is_server_responding(context: AppContext) -> bool:
    address = get_server_address(context)
    with zmq.Context() as zmq_context, connect_socket(zmq_context, address) as socket:
        if not socket.poll(_REPLY_TIMEOUT_MS, zmq.POLLOUT):
            return False
        socket.send(bytes(REQUEST_ID_BYTES))  # An empty batch is acknowledged like any other.
        return bool(socket.poll(_REPLY_TIMEOUT_MS)) and STATUS_STORED in socket.recv_multipart()


def _check_upload_directories(context: AppContext) -> Iterator[Finding]:
    for path in (settings.path for settings in context.config.folders):
        if os.access(path, os.R_OK | os.X_OK):
            yield Finding("folder", "ok", path)
        else:
            detail = f"{path} is not readable. Create or mount it, and give this account access."
            yield Finding("folder", "fault", detail)


def _check_mqtt_library(context: AppContext) -> Iterator[Finding]:
    if context.config.events.mqtt and not importlib.util.find_spec("paho"):
        yield Finding("mqtt", "fault", 'paho-mqtt is not installed. Run `pip install ".[mqtt]"`.')


def _check_clock(context: AppContext) -> Iterator[Finding]:
    if clock.is_synchronised():
        yield Finding("clock", "ok", "synchronised")
    elif get_recorder_time(
        context.data_directory.capture_paths, context.config.microphone
    ).is_trusted:
        yield Finding("clock", "ok", "not synchronised, but confirmed")
    else:
        detail = (
            "Not synchronised, so the microphone's dates are doubtful. Join a network "
            "(`timedatectl set-ntp true`), or state the time with `roomtone clock set TIME`."
        )
        yield Finding("clock", "note", detail)
    with open_reader(context.data_directory) as db:
        boot_ids = [boot.boot_id for boot in list_boots(db) if boot.date_doubt]
    if boot_ids:
        detail = (
            f"Boots with a doubtful date: {len(boot_ids)}, most recently {boot_ids[-1]}. "
            "Correct each with `roomtone clock redate BOOT START`."
        )
        yield Finding("clock", "note", detail)


def _check_microphone(context: AppContext) -> Iterator[Finding]:
    paths, settings = context.data_directory.capture_paths, context.config.microphone
    if mute_reason := muting.get_mute_reason(paths, settings, context.timezone):
        yield Finding("microphone", "note", f"Not checked: {mute_reason}.")
    elif not is_service_running(context.data_directory, "capture"):
        with open_led(context.config.gpio.led_pin) as set_led:
            set_led(True)
            measured_report = measure_input(InputStream(settings))
        yield from _describe_input(measured_report)
    elif report := request_input_report(paths, _INPUT_REPORT_TIMEOUT_SECONDS):
        yield from _describe_input(report)
    else:
        capture_state = state.load_state(paths.state) or state.CaptureState()
        detail = "The capture service runs, but does not read its input. Restart it."
        yield Finding("microphone", "fault", capture_state.fault or detail)


def _describe_input(report: InputReport) -> Iterator[Finding]:
    yield Finding("inputs", "ok", ", ".join(report.all_device_names))
    if report.fault:
        yield Finding("microphone", "fault", f"{report.device_name} {report.fault}")
    else:
        detail = f"{report.device_name}, {report.input_format}, {report.level_dbfs:.0f} dBFS"
        yield Finding("microphone", "ok", detail)
