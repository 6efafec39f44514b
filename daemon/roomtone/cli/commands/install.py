"""The commands that need root: `install` and `dock`."""

import os
import signal
import sys
from pathlib import Path

import click

from roomtone.cli.context import get_config_override, get_context, get_data_override
from roomtone.common.config_file import SYSTEM_CONFIG_PATH
from roomtone.common.text import sanitize_text
from roomtone_device.errors import RoomtoneError
lazy from roomtone.deploy import docking, installer
lazy from roomtone.deploy.machine import Machine


@click.command("install")
@click.option("--dry-run", is_flag=True, help="Print the steps without executing them.")
@click.option("--undo", is_flag=True, help="Remove the services. Keep the data and config.")
@click.option(
    "--owner",
    envvar="SUDO_USER",
    metavar="NAME",
    help="The account that may use the diary. [default: the one that ran sudo]",
)
@click.option("--mic/--no-mic", default=None, help="Enable capture. [first install: on]")
@click.option("--serve/--no-serve", default=None, help="Enable the web UI. [first install: off]")
def install_services(
    dry_run: bool, undo: bool, owner: str | None, mic: bool | None, serve: bool | None
) -> None:
    """Run the recorder at boot, as sandboxed systemd services.

    They read /etc/roomtone/config.toml. Run this again after changing that file, or upgrading.
    """
    if get_config_override() not in (None, SYSTEM_CONFIG_PATH):
        raise click.UsageError(
            f"The services read {SYSTEM_CONFIG_PATH}. Put your settings there, "
            "and omit --config and ROOMTONE_CONFIG."
        )
    if not dry_run:
        _require_root("install")
    data_override = get_data_override()
    data_path = data_override.resolve() if data_override else None
    options = installer.InstallOptions(owner, data_path, enable_capture=mic, enable_serve=serve)
    machine = Machine()
    plan = installer.plan_uninstall(machine) if undo else installer.plan_install(machine, options)
    if dry_run and plan.steps:
        click.echo("Dry run. The steps would be:")
        for step in plan.steps:
            _print_line(f"  {step.description}")
    if plan.errors:
        lines = ["roomtone cannot be installed yet:", *map(sanitize_text, plan.errors)]
        raise RoomtoneError("\n  ".join(lines))
    if not dry_run:
        for step in plan.steps:
            _print_line(step.description)
            step.action()
    for note in plan.notes:
        _print_line(note)


@click.command("dock")
@click.argument("device", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def dock_device(device: Path) -> None:
    """Copy new audio files from a pocket recorder.

    DEVICE, such as /dev/sda1, must have the label or UUID in the `dock` setting of a [[folders]]
    section. After `roomtone install`, udev runs this command when the device is connected.
    """
    _require_root("dock")
    # systemd sends SIGTERM when the device is disconnected. SystemExit removes the partial copy.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped. Dock again to copy the rest."))
    result = docking.dock_device(get_context().config, device.absolute(), _print_line)
    summary = f"{result.copied_count} copied, {result.skipped_count} already copied"
    if result.failed_count:
        raise RoomtoneError(f"{summary}, {result.failed_count} failed. Dock again to retry.")
    click.echo(f"{summary}. The device can be unplugged.")


def _require_root(command: str) -> None:
    if os.geteuid():
        raise RoomtoneError(f"This command requires root. Run `sudo roomtone {command}`.")


def _print_line(line: str) -> None:
    click.echo(sanitize_text(line))
