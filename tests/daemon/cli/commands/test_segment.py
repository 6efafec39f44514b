"""The single-change methods of `segment`. analysis/test_segment.py tests the online method."""

import pytest

from tests.support.in_process import invoke_command, invoke_json
from tests.support.walk import write_single_change


@pytest.fixture
def single_change_path(tmp_path):
    return write_single_change(tmp_path)


@pytest.mark.parametrize("method", ["delta-bic", "glr", "hotelling"])
def test_single_change_is_located_in_short_recording(single_change_path, method):
    (boundary,) = invoke_json("segment", single_change_path, "--method", method)
    assert (boundary["offset"], boundary["announced"]) == pytest.approx((3, 7), abs=0.05)


def test_joint_features_are_fused_and_plotted(single_change_path, tmp_path):
    recipes = ["--features", "bfb:4+lpc:2", "--features", "gfcc:6", "--features", "gtpmn:2"]
    (boundary,) = invoke_json(
        "segment",
        single_change_path,
        "--method",
        "delta-bic",
        *recipes,
        "--plot",
        tmp_path / "t.svg",
    )
    assert boundary["offset"] == pytest.approx(3, abs=0.05)
    assert "bfb:4+lpc:2" in (tmp_path / "t.svg").read_text()
    invoke_command(
        "features", single_change_path, "--features", "lfcc:6", "-o", tmp_path / "short.csv"
    )
    (boundary,) = invoke_json("segment", tmp_path / "short.csv", "--method", "delta-bic")
    assert boundary["offset"] == pytest.approx(3, abs=0.05)
