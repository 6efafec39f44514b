import numpy as np
import pytest

from tests.support.in_process import invoke_json
from tests.support.walk import write_walk


@pytest.fixture(scope="module")
def walk_path(tmp_path_factory):
    return write_walk(tmp_path_factory.mktemp("walk"))


def test_evaluate_counts_hits_misses_and_false_boundaries(walk_path, tmp_path):
    wrong_labels = tmp_path / "wrong.csv"
    wrong_labels.write_text("time,label\n0:12:10,bus\n0:05:00,none\n0:30:00,none\n")
    labels = ["--labels", walk_path.with_suffix(".txt"), "--labels", wrong_labels]
    correct_row, partial_row, total_row = invoke_json(
        "evaluate", walk_path, walk_path, *labels, "--plot", tmp_path / "roc.png"
    )
    assert (correct_row["precision"], correct_row["recall"], correct_row["f1"]) == (1, 1, 1)
    assert (partial_row["precision"], partial_row["recall"], partial_row["f1"]) == (
        1 / 2,
        1 / 3,
        2 / 5,
    )
    assert partial_row["false_per_hour"] == pytest.approx(60 / 34)
    assert (total_row["file"], total_row["true"], total_row["found"]) == ("all", 5, 4)
    assert total_row["sensitivity"] >= 3 / 5
    assert (tmp_path / "roc.png").read_bytes().startswith(b"\x89PNG")


def test_evaluate_accepts_dated_table_and_labels(tmp_path):
    values = np.random.default_rng(0).normal(0, 1, 80) + np.repeat([0, 20], 40)
    rows = "".join(f"{1772442000 + 60 * i},{value}\n" for i, value in enumerate(values))
    (tmp_path / "day.csv").write_text("time,level\n" + rows)
    (tmp_path / "day.labels.csv").write_text("time\n2026-03-02 09:41\n2026-03-05 12:00\n")
    (row,) = invoke_json(
        "evaluate", tmp_path / "day.csv", "--method", "growing-window", "--penalty", 3
    )
    assert (row["true"], row["recall"], row["sensitivity"]) == (1, 1, 1)


def test_errors_lists_misses_and_false_boundaries(walk_path, tmp_path):
    (path := tmp_path / "wrong.txt").write_text("0\t300\ta\n300\t720\tb\n720\t2040\tc\n")
    miss, false = invoke_json("evaluate", walk_path, "--labels", path, "--errors")
    assert (miss["kind"], miss["offset"], miss["label"]) == ("miss", 300, "b")
    assert (false["kind"], false["nearest"], false["label"]) == ("false", 720, "c")
    assert (miss["nearest"], false["offset"]) == pytest.approx((720, 1380), abs=30)
