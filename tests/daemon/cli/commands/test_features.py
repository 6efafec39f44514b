import pytest

from roomtone.analysis.tables import read_table
from tests.support.in_process import invoke_command, invoke_json
from tests.support.walk import write_walk


@pytest.fixture(scope="module")
def walk_path(tmp_path_factory):
    return write_walk(tmp_path_factory.mktemp("walk"))


def test_exported_tables_round_trip_and_segment_like_audio(walk_path, tmp_path):
    recipe = ["--features", "bark21.mean_db:1+bark21.mean_entropy:1"]
    search = ["--method", "growing-window", "--penalty", 3]
    audio_offsets = [
        boundary["offset"] for boundary in invoke_json("segment", walk_path, *recipe, *search)
    ]
    assert 720 in audio_offsets
    stdout_path = tmp_path / "printed.csv"
    stdout_path.write_text(invoke_command("features", walk_path, *recipe).stdout)
    assert read_table(stdout_path).names == ["bark21.mean_db.pc1", "bark21.mean_entropy.pc1"]
    for path in (tmp_path / "f.npz", tmp_path / "f.csv.gz"):
        invoke_command("features", walk_path, *recipe, "-o", path)
        assert read_table(path).values == pytest.approx(read_table(stdout_path).values, rel=1e-6)
        assert [
            boundary["offset"] for boundary in invoke_json("segment", path, *search)
        ] == audio_offsets


@pytest.mark.parametrize("silent_seconds", [0, 200])
def test_default_table_gives_the_boundaries_of_the_audio(walk_path, tmp_path, silent_seconds):
    content, start = bytearray(walk_path.read_bytes()), 44 + 32_000 * 280
    content[start : start + 32_000 * silent_seconds] = bytes(32_000 * silent_seconds)
    (audio_path := tmp_path / "walk.wav").write_bytes(content)
    invoke_command("features", audio_path, "-o", tmp_path / "walk.csv")
    expected, actual = (
        invoke_json("segment", tmp_path / name) for name in ("walk.wav", "walk.csv")
    )
    assert len(expected) == 2
    for key, tolerance in (("offset", 60), ("announced", 0)):
        expected_values = [row[key] for row in expected]
        assert [row[key] for row in actual] == pytest.approx(expected_values, abs=tolerance)
    (tmp_path / "upper.csv").write_text((tmp_path / "walk.csv").read_text().upper())
    assert invoke_json("segment", tmp_path / "upper.csv") == actual
