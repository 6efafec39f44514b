import re

import pytest

from tests.support.commands import run_json, run_roomtone, run_service_process, wait_until


@pytest.mark.parametrize("is_before_command", [True, False])
def test_data_option_overrides_the_environment_in_either_position(is_before_command, tmp_path):
    option = ["--data", tmp_path / "other"]
    arguments = [*option, "status"] if is_before_command else ["status", *option]
    assert run_json(*arguments, exit_code=1)["data"] == str(tmp_path / "other")


def test_time_option_uses_the_timezone_of_a_later_config_option(tmp_path):
    config_path = tmp_path / "berlin.toml"
    config_path.write_text('zone = "Europe/Berlin"')
    arguments = "recent", "--since", "2026-03-29T02:30"
    run_roomtone(*arguments)
    assert "does not exist" in run_roomtone(*arguments, "--config", config_path, exit_code=2).stderr


@pytest.mark.parametrize("verbose_option", [[], ["--verbose"]])
def test_run_passes_global_options_to_its_children(verbose_option, tmp_path, data):
    log_path, data_path = tmp_path / "log", tmp_path / "other"
    arguments = *verbose_option, "run", "--no-mic", "--data", data_path
    with log_path.open("w") as log_file, run_service_process(*arguments, stderr=log_file):
        wait_until(lambda: f"detect: Writing to {data_path}" in log_path.read_text())
    has_debug_line = re.search(r"(?m)^\d{4}-\S+ detect: Started with PID", log_path.read_text())
    assert bool(has_debug_line) == bool(verbose_option)
    assert not data.exists()
