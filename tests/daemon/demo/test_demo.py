from datetime import date
from types import SimpleNamespace

from roomtone.cli.commands.demo import get_demo_dates
from roomtone.demo.runner import compare_boundaries
from roomtone.demo.synthetic import Visit
from tests.support.commands import run_json, run_roomtone


def test_demo_detects_its_boundaries_without_touching_user_data(tmp_path, data):
    keep_directory = tmp_path / "demo"
    rows = run_json("demo", "--keep", keep_directory)
    accurate_rows = [row for row in rows if row["error"] is not None and abs(row["error"]) <= 10]
    assert len(rows) > 10
    assert len(accurate_rows) >= len(rows) - 1
    assert sum(row["place"] == row["true_place"] for row in rows) >= len(rows) - 2
    assert not data.exists()

    stored = run_json("recent", "-n", 100, "--data", keep_directory)
    assert [row["time"] for row in stored] == [row["found"] for row in rows if row["found"]]
    run_roomtone(
        "clip", accurate_rows[0]["true"], "--data", keep_directory, "-o", tmp_path / "arrival.wav"
    )
    assert "not empty" in run_roomtone("demo", "--keep", keep_directory, exit_code=1).stderr


def test_missed_and_false_boundaries_get_rows():
    arrivals = [Visit("Bus", 1000, 1100), Visit("Park", 1100, 9000)]
    boundaries = [SimpleNamespace(start=start, next_place="Bus") for start in (1003, 5000)]
    rows = compare_boundaries(arrivals, boundaries, None)
    assert [(row["true_place"], bool(row["found"]), row["error"]) for row in rows] == [
        ("Bus", True, 3),
        ("Park", False, None),
        (None, True, None),
    ]


def test_week_is_previous_monday_to_sunday():
    last_week = [date(2026, 3, day) for day in range(2, 9)]
    assert get_demo_dates(date(2026, 3, 9), week=True) == last_week
    assert get_demo_dates(date(2026, 3, 15), week=True) == last_week
