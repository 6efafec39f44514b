"""The `segment` command with the online detector, and the Python API."""

import gzip
import subprocess
import sys
from datetime import UTC, datetime

import numpy as np
import pytest

import roomtone as api
from tests.support.commands import run_json, run_roomtone
from tests.support.walk import write_walk

START_TIMESTAMP = 1_772_442_000


@pytest.fixture(scope="module")
def walk_path(tmp_path_factory):
    return write_walk(tmp_path_factory.mktemp("walk"))


def make_csv(minutes=range(120), format_time=str):
    """Return CSV whose features change at rows 40 and 80."""
    rng = np.random.default_rng(0)
    values = rng.normal(0, 1, (120, 8)) + np.repeat(rng.normal(0, 6, (3, 8)), 40, axis=0)
    lines = (
        f"{format_time(START_TIMESTAMP + 60 * minute)},indoors,{','.join(map(str, row))}\n"
        for minute, row in zip(minutes, values, strict=False)
    )
    return "time,place,a,b,c,d,e,f,g,h\n" + "".join(lines)


def get_offsets(boundaries):
    return [boundary["offset"] for boundary in boundaries]


def test_boundary_is_reproduced_from_file_truncated_at_announcement(walk_path, tmp_path):
    boundaries = run_json("segment", walk_path)
    assert get_offsets(boundaries) == pytest.approx([720, 1380], abs=30)
    assert all(
        item["offset"] < item["announced"] <= 2040 and item["score"] > 0 for item in boundaries
    )
    truncated_path = tmp_path / "cut.wav"
    truncated_path.write_bytes(
        walk_path.read_bytes()[: 44 + 32_000 * int(boundaries[0]["announced"])]
    )
    result = run_roomtone("segment", truncated_path, "--csv")
    assert float(result.stdout.splitlines()[1].split(",")[0]) == pytest.approx(720, abs=30)
    assert "cut.wav" in result.stderr
    assert "damaged" in result.stderr


def test_unix_iso_and_gzip_tables_give_same_boundaries(tmp_path):
    csv_path, gzip_path = tmp_path / "t.csv", tmp_path / "t.csv.gz"
    csv_path.write_text(make_csv())
    iso_csv = make_csv(format_time=lambda time: datetime.fromtimestamp(time, UTC).isoformat())
    gzip_path.write_bytes(gzip.compress(iso_csv.encode()))
    boundaries = run_json("segment", csv_path)
    assert get_offsets(boundaries) == [2400, 4800]
    assert run_json("segment", gzip_path) == boundaries
    assert "0:40:00" in run_roomtone("segment", csv_path).stdout


def test_long_gap_is_no_boundary_and_counts_in_offsets(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text(make_csv([*range(40), *range(100, 180)]))
    assert [boundary.offset for boundary in api.segment(path)] == [140 * 60]


def test_sparse_rows_are_rejected(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text(make_csv(range(0, 7200, 60)))
    with pytest.raises(api.RoomtoneError, match="3600 s apart"):
        api.segment(path)


def test_penalty_option_overrides_config(tmp_path, config):
    path = tmp_path / "t.csv"
    path.write_text(make_csv())
    config.write_text("[detection]\npenalty = 1e6")
    assert run_json("segment", path) == []
    assert len(run_json("segment", path, "--penalty", 1)) == 2


@pytest.mark.parametrize(
    ("args", "exit_code", "message"),
    [
        (["absent.csv"], 1, "absent.csv: No such file"),
        (["notes.wav"], 1, "notes.wav"),
        (["notes.wav", "--penalty", "0"], 2, "above 0"),
        (["notes.wav", "--features", "bark21.meandb"], 2, "Did you mean bark21.mean_db"),
        (["notes.wav", "--plot", "a.png"], 2, "--method delta-bic"),
    ],
)
def test_invalid_argument_gives_error_message(tmp_path, args, exit_code, message):
    (tmp_path / "notes.wav").write_text("not audio")
    assert message in run_roomtone("segment", *args, exit_code=exit_code, cwd=tmp_path).stderr


def run_python(code, directory):
    result = subprocess.run(
        [sys.executable, "-c", code], cwd=directory, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_table_segmentation_avoids_heavy_imports(tmp_path):
    (tmp_path / "t.csv").write_text(make_csv())
    code = (
        "import sys, roomtone; assert 'numpy' not in sys.modules\n"
        "from roomtone.cli.main import roomtone as command\n"
        "command(['segment', 't.csv'], standalone_mode=False); print(*sys.modules)"
    )
    loaded_modules = set(run_python(code, tmp_path).split())
    assert "numpy" in loaded_modules
    assert not loaded_modules & {
        "av",
        "scipy",
        "rich",
        "matplotlib",
        "sqlite_utils",
        "roomtone.papers",
    }
