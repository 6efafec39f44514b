"""`segment`, `features` and `evaluate` on a directory for each participant."""

import csv
import json

import numpy as np
import pytest

from roomtone.analysis.labels import read_labels
from tests.support.commands import run_roomtone
from tests.support.in_process import invoke_command, invoke_json
from tests.support.walk import write_single_change, write_walk


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    root = tmp_path_factory.mktemp("corpus")
    for name in ("p2", "p10"):
        (root / name).mkdir()
    write_walk(root / "p2")
    write_single_change(root / "p10")
    return root


def test_worker_processes_give_one_table_and_skip_an_unreadable_file(corpus, tmp_path):
    (broken_path := tmp_path / "broken.wav").write_text("not audio")
    result = run_roomtone("segment", broken_path, corpus, "--json", "-j", "2", exit_code=1)
    walk_path = corpus / "p2/walk.wav"
    single_rows = invoke_json("segment", walk_path)
    assert list(single_rows[0]) == ["offset", "announced", "score"]
    assert json.loads(result.stdout) == [{"file": str(walk_path), **row} for row in single_rows]
    assert f"Skipped {broken_path}" in result.stderr
    assert result.stderr.count(str(broken_path)) == 1
    assert "1 of 3 files were skipped" in result.stderr


def test_annotation_files_mirror_the_directories(corpus, tmp_path):
    rows = invoke_json("segment", corpus, "--format", "textgrid", "-o", tmp_path, "-j", 1)
    assert [row["end"] for row in rows] == pytest.approx([720, 1380, 2040, 7], abs=30)
    labels = read_labels(tmp_path / "p2/walk.roomtone.TextGrid")
    assert [(label.end, label.name) for label in labels] == [
        (row["end"], row["place"]) for row in rows[:3]
    ]
    assert (tmp_path / "p10/join.roomtone.TextGrid").exists()


@pytest.mark.parametrize("name", ["all.csv", "all.npz"])
def test_features_of_a_directory_have_a_file_column(corpus, tmp_path, name):
    path = tmp_path / name
    invoke_command("features", corpus, "--features", "bark21.mean_db:2", "-o", path, "-j", 1)
    if name.endswith(".csv"):
        files = [row["file"] for row in csv.DictReader(path.read_text().splitlines())]
    else:
        files = np.load(path)["files"].tolist()
    assert files == [str(corpus / "p2/walk.wav")] * 34 + [str(corpus / "p10/join.wav")]
    assert "features of 2 recordings" in invoke_command("segment", path, exit_code=1).stderr


def test_evaluate_scores_places_and_skips_unlabelled_file(corpus):
    result = invoke_command("evaluate", corpus, "--json", exit_code=1)
    (row,) = json.loads(result.stdout)
    assert (row["f1"], row["true_places"], row["found_places"]) == (1, 3, 3)
    assert min(row["place_accuracy"], row["purity"], row["coverage"]) > 0.97
    assert "join.wav has no labels" in result.stderr


def test_empty_directory_gives_error_message(tmp_path):
    assert "no audio files" in invoke_command("segment", tmp_path, exit_code=1).stderr
