"""The configuration and data directory that a process works with, loaded once."""

from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path

from roomtone.common.config import Config
from roomtone.common.config_file import find_config_path, load_config
from roomtone.common.data_directory import DataDirectory
from roomtone.common.paths import expand_path
lazy from roomtone_device.system.processes import build_module_command


@dataclass(frozen=True)
class AppContext:
    config: Config
    data_directory: DataDirectory
    config_path: Path | None = None
    """The file that `config` was read from; None if all settings are defaults."""

    @property
    def timezone(self) -> tzinfo | None:
        """The timezone in which times are parsed and displayed; None for the system's."""
        return self.config.tzinfo


def load_context(config_path: Path | None = None, data_path: Path | None = None) -> AppContext:
    """Load and validate the config. `data_path` overrides its `data` key and need not exist."""
    config_path = expand_path(config_path) if config_path else find_config_path()
    config = load_config(config_path)
    root = expand_path(data_path or config.data).absolute()
    return AppContext(config, DataDirectory(root), config_path)


def build_context_arguments(context: AppContext) -> list[str]:
    """Return the options with which a `roomtone` child process loads `context`."""
    config_arguments = ["--config", str(context.config_path)] if context.config_path else []
    return ["--data", str(context.data_directory.root), *config_arguments]


def build_child_command(context: AppContext, *arguments: str) -> list[str]:
    """Return the command that runs `roomtone` with `arguments` on `context`."""
    return [*build_module_command("roomtone"), *arguments, *build_context_arguments(context)]
