import pytest
from click.testing import CliRunner

from roomtone.cli.main import roomtone
from tests.support.sample_diary import sample_data, sample_data_template  # noqa: F401


@pytest.fixture
def cli_runner(tmp_path, monkeypatch):
    """Return a function that runs a command in `tmp_path`, in-process to avoid start-up time."""
    monkeypatch.chdir(tmp_path)

    def invoke_command(*args, exit_code=0):
        result = CliRunner().invoke(roomtone, list(map(str, args)), catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result

    return invoke_command
