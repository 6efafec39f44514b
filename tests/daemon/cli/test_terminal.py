import pytest

from roomtone.common.text import remove_control_codes
from tests.support.commands import run_roomtone
from tests.support.diaries import make_features, make_upload_messages, store_messages

NAME = "a\x1b]0;title\x07\x9b2J\rb"


@pytest.mark.parametrize(
    "arguments",
    [["episodes", "--source", "x"], ["export"], ["backup", f"{NAME}/"], ["recent", NAME]],
    ids=["source list", "CSV", "path", "usage error"],
)
def test_control_codes_in_names_are_not_printed(arguments, data):
    store_messages(data, make_upload_messages(make_features(("Home", 2)), "walk", source=NAME))
    result = run_roomtone(*arguments, exit_code=None)
    assert "a ]0;title  2J b" in result.stdout + result.stderr


def test_line_ends_and_joiners_are_kept():
    text = "a\tb\r\n\u0645\u06cc\u200c\u062e\n"
    assert remove_control_codes(text) == text
