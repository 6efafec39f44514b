"""Completion in real shells. bash and zsh run on a pseudo-terminal, and execute the result."""

import os
import pty
import select
import subprocess
import sys
from contextlib import contextmanager

import pytest

from roomtone.pipeline.writer import open_writer
from roomtone.storage.places import insert_place
from tests.support.commands import start_process, wait_until
from tests.support.diaries import make_context, make_features, make_frame_messages, store_messages
from tests.support.tools import require_tool

SPECIAL_NAME = """Joe's "bar", $(touch x) `id` \\ *!ls'"""
NAMES = ["Café São 東京", SPECIAL_NAME, "Gate: north=1", "Red\x1b[31m", "-x", "'t Hoekje"]
# Completes as `roomtone`, but otherwise only saves its arguments.
WRAPPER_SCRIPT = """#!/bin/sh
[ -z "$_ROOMTONE_COMPLETE" ] || exec {python} -m roomtone
printf '%s\\n' "$@" > arguments.part && mv arguments.part arguments
"""
SHELL_SET_UP = {"bash": ("--norc", ""), "zsh": ("--no-rcs", "autoload compinit; compinit -u -D;")}


@pytest.fixture(autouse=True)
def diary(data, tmp_path, monkeypatch):
    store_messages(data, make_frame_messages(make_features(("Home", 1)), source="left belt"))
    with open_writer(make_context(data)) as writer, writer.begin_transaction() as db:
        place_ids = {name: insert_place(db, name) for name in NAMES}
    (wrapper := tmp_path / "roomtone").write_text(WRAPPER_SCRIPT.format(python=sys.executable))
    wrapper.chmod(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    for name, value in {"HOME": tmp_path, "LC_ALL": "C.UTF-8", "TERM": "dumb"}.items():
        monkeypatch.setenv(name, str(value))
    return place_ids


@contextmanager
def run_shell(shell, arguments_path):
    """Yield a function that types a line, and returns the arguments that `roomtone` receives."""
    controller, terminal = pty.openpty()
    option, set_up = SHELL_SET_UP[shell]
    output = bytearray()

    def read_output():
        while select.select([controller], [], [], 0)[0]:
            output.extend(os.read(controller, 4096))
        return output

    def enter_line(line):
        output.clear()
        os.write(controller, f"{line}\n".encode())
        wait_until(lambda: b"ready1" in read_output(), interval_seconds=0.01)

    def get_arguments(line):
        enter_line(line)
        return arguments_path.read_text().splitlines()

    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with start_process([require_tool(shell), option], start_new_session=True, **streams) as process:
        script = f'eval "$(_ROOMTONE_COMPLETE={shell}_source roomtone)"'
        # The prompt is printed before a line only, and not when a completion redraws it.
        hook = "precmd() { echo ready$((1)); }; PROMPT_COMMAND=precmd"
        enter_line(f"{set_up} {script}; {hook}")
        yield get_arguments
        process.kill()
    os.close(controller)
    os.close(terminal)


@pytest.mark.parametrize("shell", SHELL_SET_UP)
def test_completed_name_is_one_unchanged_argument(shell, diary, tmp_path):
    cases = {
        "las\t cafe\t": ["last", NAMES[0]],
        "last j\t": ["last", SPECIAL_NAME],
        "last 'Jo\t": ["last", SPECIAL_NAME],
        "last \"Joe's \t": ["last", SPECIAL_NAME],
        "last \\'\t": ["last", "'t Hoekje"],
        "trips 'Café São 東京' Gate:\\ n\t": ["trips", NAMES[0], NAMES[2]],
        "recent --since 9:30 --place=Ga\t": ["recent", "--since", "9:30", f"--place={NAMES[2]}"],
        "unname Re\t": ["unname", str(diary["Red\x1b[31m"])],
        "episodes --source l\t": ["episodes", "--source", "left belt"],
        "ingest roomtone.to\t": ["ingest", "roomtone.toml"],
    }
    with run_shell(shell, tmp_path / "arguments") as get_arguments:
        assert {line: get_arguments(f"roomtone {line}") for line in cases} == cases
    assert not (tmp_path / "x").exists()


def complete_in_fish(line):
    script = "_ROOMTONE_COMPLETE=fish_source roomtone | source; complete -C $argv[1]"
    command = [require_tool("fish"), "--no-config", "-c", script, line]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stderr == ""
    return set(result.stdout.splitlines())


def test_fish_lists_names_and_the_numbers_of_untypable_ones(diary):
    expected = {str(diary[name]) if name in NAMES[3:5] else name for name in NAMES}
    assert complete_in_fish("roomtone last ") == expected


def test_data_option_applies_and_an_error_gives_no_output(data, config, monkeypatch):
    monkeypatch.setenv("ROOMTONE_DATA", "absent")
    assert complete_in_fish("roomtone last Caf") == set()
    assert complete_in_fish(f"roomtone last --data {data} Caf") == {NAMES[0]}
    config.write_text("invalid")
    assert complete_in_fish(f"roomtone last --data {data} Caf") == set()
