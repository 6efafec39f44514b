"""The service commands, which run until SIGTERM or SIGINT."""

import signal
import sys
from pathlib import Path

import click

from roomtone.cli.context import build_global_arguments, get_context
lazy from roomtone.operations.status import dismiss_stopped_services
lazy from roomtone.services.capture import run_capture_service
lazy from roomtone.services.detect import run_detect_service
lazy from roomtone.services.lifecycle import run_service
lazy from roomtone.services.supervisor import supervise_commands
lazy from roomtone.services.watch import run_watch_service

_DIRECTORY_TYPE = click.Path(file_okay=False, path_type=Path)


def _install_startup_signal_handlers() -> None:
    """Exit with status 0 on a signal that arrives before `run_service` installs its handlers."""
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(signal_number, lambda *_: sys.exit(0))


@click.command("run")
@click.option("--no-mic", is_flag=True, help="Do not start `capture`.")
@click.option(
    "--watch",
    "directories",
    multiple=True,
    type=_DIRECTORY_TYPE,
    help="A directory to watch for uploads. Can be repeated.",
)
def run_all_services(no_mic: bool, directories: tuple[Path, ...]) -> None:
    """Run and supervise capture, watch and detect, in the foreground."""
    _install_startup_signal_handlers()
    context = get_context()
    commands = [] if no_mic else [["capture"]]
    if directories or context.config.folders:
        commands.append(["watch", *(str(directory.absolute()) for directory in directories)])
    if not context.config.link.server:
        commands.append(["detect"])
    with run_service(context.data_directory, "run") as service:
        started_names = {command[0] for command in commands}
        dismiss_stopped_services(context, {"capture", "watch"} - started_names)
        supervise_commands(service, [[*command, *build_global_arguments()] for command in commands])


@click.command("capture")
def capture_microphone() -> None:
    """Compute frames from the microphone and send them."""
    _install_startup_signal_handlers()
    run_capture_service(get_context())


@click.command("watch")
@click.argument("directories", nargs=-1, type=_DIRECTORY_TYPE, metavar="[DIR]...")
def watch_directories(directories: tuple[Path, ...]) -> None:
    """Watch directories for uploads and send their frames.

    The [[folders]] of the config file are watched as well.
    """
    _install_startup_signal_handlers()
    context = get_context()
    if not directories and not context.config.folders:
        raise click.UsageError("No directory to watch. Pass DIR, or add [[folders]] to the config.")
    run_watch_service(context, directories)


@click.command("detect")
def detect_boundaries() -> None:
    """Receive frames, detect boundaries and write the database."""
    _install_startup_signal_handlers()
    run_detect_service(get_context())
