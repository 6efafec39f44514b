"""The `roomtone` command: loads subcommands lazily and converts exceptions to error messages."""

import atexit
import gc
import importlib
import os
import sqlite3
from typing import Any

import click

from roomtone.cli.context import GLOBAL_OPTIONS
from roomtone.cli.terminal import sanitize_standard_streams
from roomtone_device.errors import RoomtoneError
lazy from roomtone.cli.shells import register_shells

# {help section: {command name: the module of roomtone.cli.commands that defines it}}
COMMAND_SECTIONS = {
    "Record": {
        "demo": "demo",
        "run": "services",
        "capture": "services",
        "watch": "services",
        "detect": "services",
        "ingest": "ingest",
        "pause": "privacy",
        "resume": "privacy",
    },
    "Query": {
        "recent": "queries",
        "at": "queries",
        "episodes": "queries",
        "places": "queries",
        "last": "questions",
        "trips": "questions",
        "compare": "questions",
        "marks": "marks",
        "stays": "imports",
        "conversations": "speech",
        "gaps": "queries",
        "files": "queries",
        "serve": "serve",
        "plot": "plot",
        "export": "export",
        "clip": "export",
    },
    "Edit": {
        "name": "edits",
        "unname": "edits",
        "merge": "edits",
        "assign": "edits",
        "boundary": "edits",
        "redate": "edits",
        "recording": "sources",
        "source": "sources",
        "relink": "sources",
        "import": "imports",
        "mark": "marks",
        "unmark": "marks",
        "review": "review",
        "history": "history",
        "undo": "history",
        "redo": "history",
        "clock": "clock",
        "redetect": "edits",
        "retry": "ingest",
        "measure-speech": "speech",
        "place-audio": "speech",
        "forget": "privacy",
    },
    "Maintain": {
        "status": "status",
        "doctor": "status",
        "backup": "maintenance",
        "restore": "maintenance",
        "keys": "maintenance",
        "install": "install",
        "dock": "install",
    },
    "Analyse": {
        "segment": "segment",
        "features": "features",
        "evaluate": "evaluate",
        "study": "study",
    },
}
_MODULE_NAMES = {
    command_name: module_name
    for section in COMMAND_SECTIONS.values()
    for command_name, module_name in section.items()
}
_SHORT_HELP_WIDTH = 68


def _add_global_options(command: click.Command) -> None:
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            _add_global_options(subcommand)
    else:
        command.params += [option for option in GLOBAL_OPTIONS if option not in command.params]


class _LazyGroup(click.Group):
    """Imports only the module of the invoked command, so that queries do not import scipy."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULE_NAMES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULE_NAMES:
            return None
        module = importlib.import_module(f"roomtone.cli.commands.{_MODULE_NAMES[cmd_name]}")
        command: click.Command = next(
            value
            for value in list(vars(module).values())
            if isinstance(value, click.Command) and value.name == cmd_name
        )
        _add_global_options(command)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, command_names in COMMAND_SECTIONS.items():
            rows = [
                (name, command.get_short_help_str(_SHORT_HELP_WIDTH))
                for name in command_names
                if (command := self.get_command(ctx, name))
            ]
            with formatter.section(title):
                formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except RoomtoneError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise  # click handles EPIPE by exiting without a message.
        except OSError as error:
            prefix = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{prefix}{error.strerror or error}.") from None
        except sqlite3.Error as error:
            raise click.ClickException(
                f"Cannot use the database: {error}. Run `roomtone doctor` to find the cause."
            ) from None


@click.group(
    cls=_LazyGroup,
    params=[*GLOBAL_OPTIONS],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="roomtone")
def roomtone() -> None:
    """Turn a day of audio into a diary of places."""


def main() -> None:
    # The matrices are small, so additional BLAS threads would only busy-wait.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Garbage collection during imports and at exit takes about 10% of a short command's run time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    sanitize_standard_streams()
    if "_ROOMTONE_COMPLETE" in os.environ:
        register_shells()
    roomtone(prog_name="roomtone")
