"""The commands `backup`, `restore` and `keys`."""

from pathlib import Path

import click

from roomtone.cli.context import get_context
from roomtone.cli.output import add_output_options, print_rows
from roomtone.common.context import AppContext
from roomtone.storage.connection import has_database
lazy from roomtone.operations.backup import create_backup
lazy from roomtone.operations.restore import find_backup, restore_backup
lazy from roomtone.transport import keys

_SUGGESTED_LINK_PORT = 8738


@click.command("backup")
@click.argument("target", default=".")
def back_up_diary(target: str) -> None:
    """Copy the database and the audio to a directory, or to a file and beside it.

    The services can keep running. Audio that an earlier backup copied there is not copied again.
    """
    context = get_context()
    backup = create_backup(context, target)
    click.echo(f"Copied the database to {backup.database_path}, and verified the copy.")
    if backup.companion.root.exists():
        click.echo(
            f"Keep {backup.companion.root} beside it ({backup.audio_file_count} audio files)."
        )
    if backup.database_path.stat().st_dev == context.data_directory.root.stat().st_dev:
        click.echo("The backup is on the same disk as the diary. If you meant a drive, mount it.")


@click.command("restore")
@click.argument("backup_path", type=click.Path(readable=False, path_type=Path), metavar="BACKUP")
@click.option("--yes", "-y", "is_confirmed", is_flag=True, help="Do not ask for confirmation.")
def restore_diary(backup_path: Path, is_confirmed: bool) -> None:
    """Restore the database and the audio from a backup.

    BACKUP is a file, or a directory whose newest backup is used. Stop the services first. What was
    forgotten stays erased.
    """
    context, backup_path = get_context(), find_backup(backup_path)
    if not is_confirmed and has_database(context.data_directory):
        click.confirm(
            f"Replace the diary in {context.data_directory.root} with {backup_path}?", abort=True
        )
    result = restore_backup(context, backup_path)
    click.echo(
        f"Restored {result.frame_count} frames and {result.audio_file_count} audio files "
        f"from {backup_path}."
    )
    if result.replaced_path:
        click.echo(f"The previous database is {result.replaced_path}. Delete it when you are sure.")


@click.command("keys")
@click.argument("name", required=False)
@click.option("--revoke", is_flag=True, help="Revoke the key of the recorder NAME.")
@add_output_options
def manage_keys(name: str | None, revoke: bool, output_format: str | None) -> None:
    """Create, list or revoke the keys of remote recorders.

    With NAME, write NAME.key, which authorizes a recorder to send frames to this server. Without
    it, list the authorized recorders.
    """
    context = get_context()
    if name is None:
        if revoke:
            raise click.UsageError("--revoke requires the NAME of a recorder.")
        client_names = keys.load_authorized_clients(context.data_directory).values()
        rows = [{"recorder": client_name} for client_name in client_names]
        print_rows(
            rows, output_format, empty_message="No recorder has a key.", field_names=["recorder"]
        )
    elif revoke:
        keys.revoke_client(context.data_directory, name)
        click.echo(f"Revoked the key of {name}.")
    else:
        _create_key_file(context, name)


def _create_key_file(context: AppContext, name: str) -> None:
    context.data_directory.create()
    keys.authorize_client(context.data_directory, name, Path(f"{name}.key"))
    listen_endpoint = context.config.link.listen
    port = listen_endpoint.rpartition(":")[2] or _SUGGESTED_LINK_PORT
    click.echo(
        f"Wrote {name}.key. Move it next to the recorder's config file, and add to that file:\n\n"
        f'  [link]\n  server = "tcp://THIS-HOST:{port}"\n  key = "{name}.key"'
    )
    if not listen_endpoint:
        click.echo(
            "\nAdd this to the config file on this server, and restart `detect`:\n\n"
            f'  [link]\n  listen = "tcp://0.0.0.0:{port}"'
        )
