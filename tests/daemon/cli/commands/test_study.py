import csv
import json

import pytest

from tests.support import commands
from tests.support.in_process import invoke_command
from tests.support.walk import make_filtered_noise, write_walk, write_wave


@pytest.fixture(scope="module")
def walk_path(tmp_path_factory):
    return write_walk(tmp_path_factory.mktemp("walk"))


def test_study_writes_all_tables_and_figures(walk_path, tmp_path):
    output = invoke_command("study", walk_path, "-o", tmp_path).stdout
    assert "(0.816)" in output
    with (tmp_path / "results.csv").open(encoding="utf-8") as file:
        results = {(row["table"], row["row"], row["column"]): row for row in csv.DictReader(file)}
    assert sum(table == "table-2" for table, *_ in results) == 38 + 4
    assert results["table-2", "mfcc21", "µdB"]["published"] == "0.145"
    assert float(results["table-2", "bark21", "µdB"]["value"]) == 1
    assert float(results["positions", "MFCC", "ΔBIC median s"]["value"]) < 5
    assert ("by-size", "CORRELOGRAM:24", "GLR MSE s²") in results
    assert ("by-size", "GTEMX:24", "T² missed") in results
    assert {path.stem for path in tmp_path.glob("*.png")} == {"roc", "trajectories", "positions"}


def test_study_joins_clips_without_matplotlib(tmp_path, monkeypatch):
    (tmp_path / "matplotlib.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    clips = [
        write_wave(tmp_path / f"{len(taps)}.wav", [make_filtered_noise(taps, 11)])
        for taps in ([1, 1, 1], [1, -1])
    ]
    result = commands.run_roomtone("study", *clips, "--join", "-o", tmp_path, "--json")
    assert 'pip install ".[plot]"' in result.stderr
    results = {(row["row"], row["column"]): row["value"] for row in json.loads(result.stdout)}
    for row in ("MFCC", "BFB", "LFCC", "LPC", "GFCC", "COCHLEAGRAM", "joint", "fusion"):
        assert results[row, "ΔBIC median s"] < 0.05
    assert results["GTPSD", "ΔBIC missed"] > 0.5
