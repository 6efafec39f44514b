"""Helpers that run `roomtone` commands in the test's process, which saves their start-up time."""

import json

from click.testing import CliRunner

from roomtone.cli.main import roomtone


def invoke_command(*args, exit_code=0, input=None):
    """Run a command, assert its `exit_code`, and return click's `Result`."""
    result = CliRunner().invoke(roomtone, list(map(str, args)), input, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def invoke_roomtone(*args, **options):
    """As `invoke_command`, but return stdout and stderr as one string."""
    return invoke_command(*args, **options).output


def invoke_json(*args):
    return json.loads(invoke_command(*args, "--json").stdout)
