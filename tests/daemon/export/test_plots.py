import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from matplotlib.image import imread

from tests.support.audio_files import encode_audio, make_stepped_tone, write_test_file
from tests.support.sample_diary import DAY, SPECIAL_NAMES, name_places

SVG_NAMESPACE = "{http://www.w3.org/2000/svg}"


def extract_svg_texts(path):
    return [text.text for text in ElementTree.parse(path).iter(f"{SVG_NAMESPACE}text")]


def extract_boundary_positions(path):
    """Return the horizontal position of each boundary line, as a fraction of the axes' width."""
    tree = ElementTree.parse(path)
    clip_rect = tree.find(f".//{SVG_NAMESPACE}clipPath/{SVG_NAMESPACE}rect").attrib
    lines = [
        line.get("d").split()
        for group in tree.iter(f"{SVG_NAMESPACE}g")
        if group.get("id", "").startswith("line2d")
        for line in group.findall(f"{SVG_NAMESPACE}path[@clip-path]")
    ]
    return [(float(line[1]) - float(clip_rect["x"])) / float(clip_rect["width"]) for line in lines]


def test_day_plot_has_time_axis_boundaries_and_place_names(sample_data, cli_runner):
    name_places(sample_data, SPECIAL_NAMES)
    cli_runner("plot", DAY, "-o", "day.svg")
    texts = extract_svg_texts("day.svg")
    assert {"Monday 2 March 2026", "09:00", "10:10", *SPECIAL_NAMES[:2]} <= set(texts)
    assert any(text.startswith("Zoë's; $a_b$") for text in texts)
    assert extract_boundary_positions("day.svg") == pytest.approx(
        [20 / 70, 35 / 70, 55 / 70], abs=0.002
    )
    assert "<script" not in Path("day.svg").read_text()


def test_latest_day_is_the_default(sample_data, cli_runner):
    assert cli_runner("plot").stdout == f"{DAY}.png\n"
    assert imread(f"{DAY}.png").shape[1] == 1320


def test_uningested_file_is_plotted_with_marks_and_statistics(cli_runner, tmp_path, data):
    write_test_file(tmp_path / "20260302_090000.wav", encode_audio(make_stepped_tone(70)))
    Path("marks.txt").write_text("0\t30\tin\n30\t70\tout\n")
    cli_runner("plot", "20260302_090000.wav", "--marks", "marks.txt", "--statistics", "-o", "a.svg")
    texts = extract_svg_texts("a.svg")
    assert "09:00:30" in texts
    assert sum("µ" in text or "σ" in text for text in texts) == 7
    assert any("reference boundaries" in text for text in texts)
    assert not data.exists()


@pytest.mark.parametrize(
    ("args", "exit_code", "expected_message"),
    [
        (["-o", "day.jpg"], 1, ".png or .svg"),
        (["2020-01-01"], 1, "Nothing was recorded"),
        (["absent.mp3"], 1, "absent.mp3"),
        (["roomtone.toml"], 1, "empty"),
        (["--source", "belt"], 1, "no source 'belt'"),
        (["someday"], 2, "Cannot read 'someday'"),
    ],
)
def test_invalid_arguments_are_rejected(sample_data, cli_runner, args, exit_code, expected_message):
    assert expected_message in cli_runner("plot", *args, exit_code=exit_code).stderr


def test_missing_matplotlib_is_reported(sample_data):
    script = (
        "import sys; sys.modules['matplotlib'] = None; from roomtone.cli import main; main.main()"
    )
    process = subprocess.run([sys.executable, "-c", script, "plot"], capture_output=True, text=True)
    assert process.returncode == 1
    assert process.stderr.startswith("Error: Plotting requires matplotlib")
