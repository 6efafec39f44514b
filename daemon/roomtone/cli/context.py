"""The global options `--data`, `--config` and `--verbose`, and the AppContext they select."""

import os
from pathlib import Path

import click

from roomtone.common.context import AppContext, build_context_arguments, load_context
from roomtone.common.paths import expand_path
from roomtone.operations.pending_erasures import apply_pending_erasures
lazy from roomtone.common.logs import configure_logging, enable_debug_logging

# Keys in `click.Context.meta`, which all nested contexts of one invocation share.
_CONTEXT_KEY = "roomtone.context"
_DATA_KEY = "roomtone.data"
_CONFIG_KEY = "roomtone.config"
_VERBOSE_KEY = "roomtone.verbose"


def _store_option(context: click.Context, option: click.Parameter, value: object) -> None:
    if value:
        context.meta[f"roomtone.{option.name}"] = value


def _apply_verbose_option(context: click.Context, _: click.Parameter, is_verbose: bool) -> None:
    if is_verbose:
        context.meta[_VERBOSE_KEY] = True
        configure_logging("roomtone")
        enable_debug_logging()


# Accepted before and after the command name. They are eager because the converters of time
# arguments need the configured timezone, wherever `--config` is on the command line.
GLOBAL_OPTIONS = [
    click.Option(
        [f"--{name}"],
        type=click.Path(path_type=Path, readable=False),
        is_eager=True,
        expose_value=False,
        callback=_store_option,
        help=f"{description} [env: ROOMTONE_{name.upper()}]",
    )
    for name, description in (("data", "The data directory."), ("config", "The config file."))
] + [
    click.Option(
        ["--verbose"],
        is_flag=True,
        is_eager=True,
        expose_value=False,
        callback=_apply_verbose_option,
        help="Log debug messages to stderr.",
    )
]


def _get_path_override(meta_key: str, variable_name: str) -> Path | None:
    # Not click's `envvar`: on the subcommand it would override an option given before its name.
    value = click.get_current_context().meta.get(meta_key) or os.environ.get(variable_name)
    return expand_path(value).absolute() if value else None


def get_data_override() -> Path | None:
    """Return the absolute path given by `--data` or ROOMTONE_DATA, if any."""
    return _get_path_override(_DATA_KEY, "ROOMTONE_DATA")


def get_config_override() -> Path | None:
    """Return the absolute path given by `--config` or ROOMTONE_CONFIG, if any."""
    return _get_path_override(_CONFIG_KEY, "ROOMTONE_CONFIG")


def get_context() -> AppContext:
    """Return the AppContext of the current invocation, loading it on the first call."""
    meta = click.get_current_context().meta
    if _CONTEXT_KEY not in meta:
        meta[_CONTEXT_KEY] = load_context(get_config_override(), get_data_override())
        apply_pending_erasures(meta[_CONTEXT_KEY])
    context: AppContext = meta[_CONTEXT_KEY]
    return context


def build_global_arguments() -> list[str]:
    """Return the arguments that give a child process this invocation's context and verbosity."""
    arguments = build_context_arguments(get_context())
    if click.get_current_context().meta.get(_VERBOSE_KEY):
        arguments.append("--verbose")
    return arguments
