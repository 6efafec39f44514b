"""The order of the steps of `upgrade`, with programs that log their arguments."""

import re
import subprocess
import tomllib

import pytest

from tests.support.paths import REPOSITORY_ROOT

LOGGING_SCRIPT = """#!/bin/sh
line="$(basename "$0") $*"
case $line in
    "id -u") echo "${USER_ID:-0}"; exit ;;
    "pip show"*) [ "$3" = paho-mqtt ]; exit ;;
esac
echo "$line" >> "$ROOMTONE_VENV/log"
case $line in "$FAILING_STEP "*) exit 1 ;; esac
"""
STEPS = [
    "pip wheel",
    "systemctl stop",
    "pip install",
    "pip install",
    "roomtone install",
    "systemctl start",
]


@pytest.fixture
def upgrade_runner(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "log").touch()
    for name in ("id", "pip", "roomtone", "systemctl"):
        (tmp_path / "bin" / name).write_text(LOGGING_SCRIPT)
        (tmp_path / "bin" / name).chmod(0o755)

    def run_upgrade(*extras, **variables):
        environment = {"PATH": f"{tmp_path}/bin:/usr/bin:/bin", "ROOMTONE_VENV": tmp_path}
        result = subprocess.run(
            [REPOSITORY_ROOT / "upgrade", *extras],
            env=environment | variables,
            capture_output=True,
            text=True,
        )
        lines = (tmp_path / "log").read_text().splitlines()
        return result, lines, [" ".join(line.split()[:2]) for line in lines]

    return run_upgrade


def test_upgrade_builds_before_stopping_and_keeps_the_extras(upgrade_runner):
    result, lines, steps = upgrade_runner("gpio")
    assert (result.returncode, steps) == (0, STEPS)
    assert lines[0].endswith("-c constraints.txt .[gpio,mqtt]")


@pytest.mark.parametrize(
    ("failing_step", "expected_steps"),
    [("pip wheel", STEPS[:1]), ("pip install", [*STEPS[:3], STEPS[-1]])],
)
def test_failed_upgrade_leaves_the_services_started(failing_step, expected_steps, upgrade_runner):
    result, _, steps = upgrade_runner(FAILING_STEP=failing_step)
    assert (result.returncode, steps) == (1, expected_steps)


def test_unknown_extra_is_rejected_with_a_list_of_all_extras(upgrade_runner):
    result, _, steps = upgrade_runner("gipo")
    project = tomllib.loads((REPOSITORY_ROOT / "pyproject.toml").read_text())["project"]
    listed_extras = re.findall(r"\w+", result.stderr.rpartition(":")[2])
    assert (set(listed_extras), steps) == (set(project["optional-dependencies"]), [])


def test_upgrade_requires_root(upgrade_runner):
    result, _, steps = upgrade_runner(USER_ID="1000")
    assert "sudo" in result.stderr and steps == []
