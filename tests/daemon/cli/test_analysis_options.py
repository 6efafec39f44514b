"""Invalid arguments to `segment`, `features`, `evaluate` and `study`."""

import pytest

from tests.support.in_process import invoke_command
from tests.support.walk import write_single_change, write_walk


@pytest.fixture(scope="module")
def walk_path(tmp_path_factory):
    return write_walk(tmp_path_factory.mktemp("walk"))


@pytest.fixture
def single_change_path(tmp_path):
    return write_single_change(tmp_path)


@pytest.mark.parametrize(
    ("command_line", "exit_code", "message"),
    [
        ("evaluate join.wav", 1, "Put them in join.txt"),
        ("evaluate join.wav --labels late.txt", 1, "past the end of join.wav"),
        ("evaluate join.wav --labels dated.txt", 1, "gives dates"),
        ("evaluate join.wav join.wav --labels late.txt", 2, "once for each"),
        ("evaluate join.wav --plot roc.pdf", 1, ".png or .svg"),
        ("study join.wav --labels early.txt", 1, "no boundary inside"),
        ("study join.wav --labels early.txt --paper second", 1, "10 s of audio on each side"),
        ("study join.wav join.wav --join", 1, "shorter than 10 s"),
        ("features join.wav --features lpc:25", 2, "from 1 to 24"),
        ("features join.wav --features lpc+bark21.mean_db", 2, "cannot be joined"),
        ("features join.wav --features mfcc21.mean_entropy", 2, "unknown feature name"),
        ("features join.wav -o join.wav", 2, ".csv"),
        ("segment late.txt --features lpc", 2, "is for audio"),
        ("segment WALK --method glr --features bfb", 1, "at most 651 s"),
        ("segment join.wav --method growing-window --features bark42.modulation", 1, "128"),
    ],
)
def test_invalid_argument_gives_error_message(
    walk_path, single_change_path, monkeypatch, command_line, exit_code, message
):
    monkeypatch.chdir(single_change_path.parent)
    for name, text in {"late": "3000", "dated": "2026-03-02 09:00", "early": "3"}.items():
        single_change_path.with_name(f"{name}.txt").write_text(text)
    args = [walk_path if word == "WALK" else word for word in command_line.split()]
    assert message in invoke_command(*args, exit_code=exit_code).stderr
