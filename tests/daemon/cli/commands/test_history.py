"""`history`, `undo`, `redo` and `review`."""

import os
import pty
import select

import pytest

from tests.support.commands import start_roomtone, wait_until
from tests.support.diaries import MONDAY, make_features, make_frame_messages, store_messages
from tests.support.edits import get_visits
from tests.support.evidence import format_minute
from tests.support.in_process import invoke_json, invoke_roomtone
from tests.support.timeouts import TIMEOUT_SECONDS


@pytest.fixture(autouse=True)
def morning(data):
    features = make_features(("Home", 60), ("Bus", 15), ("Office", 40))
    store_messages(data, make_frame_messages(features, "morning", MONDAY))


def get_places(data):
    return [place for place, _ in get_visits(data)]


def test_undo_and_redo_follow_the_history_across_redetect(data):
    invoke_roomtone("name", 1, "Flat")
    invoke_roomtone("merge", 2, 3)
    merged_places = get_places(data)
    assert len(merged_places) == len(invoke_json("history")) == 2
    invoke_roomtone("redetect")
    invoke_roomtone("undo")
    assert get_places(data) == ["Flat", "place 2", "place 3"]
    invoke_roomtone("redo")
    assert get_places(data) == merged_places
    invoke_roomtone("redo", exit_code=1)


def test_forget_purges_the_edit_log(data):
    invoke_roomtone("assign", format_minute(80), "Clinic", "--until", format_minute(100))
    assert "Clinic" in invoke_roomtone("history")
    invoke_roomtone("forget", format_minute(70), format_minute(120), "--yes")
    assert "Clinic" not in invoke_roomtone("history")
    invoke_roomtone("undo", exit_code=1)
    assert not any(b"Clinic" in path.read_bytes() for path in data.rglob("*") if path.is_file())


def test_review_takes_answers_from_a_terminal(data):
    controller, terminal = pty.openpty()
    output = bytearray()

    def press_key_and_find_prompt():
        # Switching the terminal to raw mode discards typed input, so the key is repeated.
        os.write(controller, b"e")
        while select.select([controller], [], [], 0.5)[0]:
            output.extend(os.read(controller, 1024))
        return b"Place:" in output

    process = start_roomtone("review", "-n", 1, stdin=terminal, stdout=terminal, stderr=terminal)
    try:
        wait_until(press_key_and_find_prompt)
        os.write(controller, b"\x15Flat\n")  # Ctrl-U erases any repeated key.
        assert process.wait(TIMEOUT_SECONDS) == 0
    finally:
        process.kill()
        os.close(controller)
        os.close(terminal)
    assert get_places(data) == ["Flat", "place 2", "place 3"]
