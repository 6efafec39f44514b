"""TextGrid, EAF, ELAN text and RTTM. rustling reads the output independently of its writers."""

from pathlib import Path

import pytest
from rustling.elan import ELAN
from rustling.textgrid import TextGrid

from roomtone import RoomtoneError
from roomtone.analysis.label import Label
from roomtone.analysis.label_writer import SUFFIXES_BY_LABEL_FORMAT, format_labels
from roomtone.analysis.labels import read_labels

NAME = 'Café "<A&B>" 東京'
LABELS = [Label(0, 600.25, NAME), Label(700, 3725.5, "bus")]
REGIONS = [Label(2, 360.5, "shop"), Label(360.5, 4000, "bus")]
SHORT_TEXTGRID = """File type = "ooTextFile"
Object class = "TextGrid"

0
900
<exists>
3
"IntervalTier"
"Place"
0
900
2
0
300
""
300
900
"café"
"TextTier"
"moves"
0
900
1
450
""
"IntervalTier"
"cuts"
0
900
2
0
200
""
200
900
""
"""


def format_example(format_name):
    return format_labels(format_name, LABELS, 4000, Path("/audio/day one.wav"))


def test_textgrid_is_read_by_independent_parser():
    # rustling 0.9 misreads non-ASCII text in a TextGrid.
    labels = [Label(0, 600.25, 'the "A&B" cafe'), LABELS[1]]
    ((tier,),) = TextGrid.from_strs([format_labels("textgrid", labels, 4000, Path())]).tiers()
    assert [(item.xmin, item.xmax, item.text) for item in tier.intervals] == [
        (0, 600.25, 'the "A&B" cafe'),
        (600.25, 700, ""),
        (700, 3725.5, "bus"),
        (3725.5, 4000, ""),
    ]


def test_eaf_is_read_by_independent_parser():
    text = format_example("eaf")
    (tiers,) = ELAN.from_strs([text]).tiers()
    actual = [(item.start_time, item.end_time, item.value) for item in tiers["place"].annotations]
    assert actual == [(0, 600_250, NAME), (700_000, 3_725_500, "bus")]
    assert 'MEDIA_URL="file:///audio/day%20one.wav"' in text


def test_rttm_has_ten_fields_without_whitespace():
    assert format_example("rttm").splitlines() == [
        "SPEAKER day_one 1 0.000 600.250 <NA> <NA> Café__<A&B>__東京 <NA> <NA>",
        "SPEAKER day_one 1 700.000 3025.500 <NA> <NA> bus <NA> <NA>",
    ]


@pytest.mark.parametrize("format_name", SUFFIXES_BY_LABEL_FORMAT)
def test_written_labels_are_read_back(format_name, tmp_path):
    path = tmp_path / f"day{SUFFIXES_BY_LABEL_FORMAT[format_name]}"
    path.write_text(format_labels(format_name, REGIONS, 4000, path))
    assert read_labels(path) == REGIONS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_textgrid_tiers_are_selected(encoding, tmp_path):
    (path := tmp_path / "day.TextGrid").write_text(SHORT_TEXTGRID, encoding)
    assert read_labels(path) == [Label(300, 900, "café")]
    assert read_labels(path, tier="moves") == [Label(450, 450, "")]
    assert read_labels(path, tier="cuts") == [Label(0, 200, ""), Label(200, 900, "")]
    with pytest.raises(RoomtoneError, match="one of: 'Place', 'moves', 'cuts'"):
        read_labels(path, tier="words")


def test_rttm_of_a_corpus_is_selected_by_recording_name(tmp_path):
    (path := tmp_path / "all.rttm").write_text(
        "SPEAKER a 1 0 10 <NA> <NA> x <NA> <NA>\nSPEAKER b 1 5 10 <NA> <NA> y <NA> <NA>\n"
    )
    assert read_labels(path, recording_name="b") == [Label(5, 15, "y")]
    with pytest.raises(RoomtoneError, match="several tiers"):
        read_labels(path, recording_name="c")


@pytest.mark.parametrize(
    "text",
    [
        "place\t\t00:00:02.000\t2.0\t00:06:00.500\t360.5\t00:05:58.500\t358.5\tshop\n"
        "CHI\tAda\t00:00:03.000\t3.0\t00:00:04.000\t4.0\t00:00:01.000\t1.0\thello\n"
        "place\t\t00:06:00.500\t360.5\t01:06:40.000\t4000.0\t01:00:39.500\t3639.5\tbus\n",
        "where\t101\t2000\t360500\tshop\nwhere\t101\t360500\t4000000\tbus\n",
        '"#file:///day.wav -- offset: 0"\n\nwhere\t2.0\t360.5\tshop\nwhere\t360.5\t4000.0\tbus\n',
        "00:00:02.000\t2.0\t00:06:00.500\t360.5\tshop\n00:06:00.500\t360.5\t01:06:40.000\t4000.0\tbus",
        "place,,00:00:02.000,00:06:00.500,shop\nplace,,00:06:00.500,01:06:40.000,bus\n",
        "2.0\t360.5\t358.5\tshop\n360.5\t4000.0\t3639.5\tbus\n",
        "Begin Time - ss.msec;End Time - ss.msec;place\n2,0;360,5;shop\n360,5;4000,0;bus\n",
        "CHI\tplace\tEnd Time - msec\tBegin Time - msec\n"
        "\tshop\t360500\t2000\nhello\t\t4000\t3000\n\tbus\t4000000\t360500\n",
        "Begin Time - msec\tEnd Time - msec\tDuration - msec\tCHI\tplace\tFile\n"
        "2000\t360500\t358500\t\tshop\tday.eaf\n3000\t4000\t1000\thello\t\tday.eaf\n"
        "360500\t4000000\t3639500\t\tbus\tday.eaf\n",
    ],
)
def test_elan_exports_are_read_with_or_without_header(text, tmp_path):
    (path := tmp_path / "day.txt").write_text(text)
    assert read_labels(path) == REGIONS


@pytest.mark.parametrize(
    "text",
    [
        "place\t\t2.0\t360.5\tshop\nplace\t\t360.5\t4000.0\tbus",
        "place\tP1\t2000\t360500\t358500\tshop\ta.eaf\n"
        "place\tP1\t360500\t4000000\t3639500\tbus\ta.eaf",
        "2.0\t360.5\t358.5\tshop\n360.5\t4000.0\t3639.5\tbus",
        "BEGIN TIME - MSEC\tend time - msec\tplace\n2000\t360500\tshop\n360500\t4000000\tbus",
    ],
)
def test_empty_column_at_any_index_does_not_change_an_elan_export(text, tmp_path):
    path, rows = tmp_path / "day.tsv", [line.split("\t") for line in text.splitlines()]
    for index in range(len(rows[0]) + 1):
        path.write_text("\n".join("\t".join([*row[:index], "", *row[index:]]) for row in rows))
        assert read_labels(path) == REGIONS, index


def test_elan_annotation_follows_empty_cells_and_is_never_the_file_name(tmp_path):
    path = tmp_path / "day.tsv"
    path.write_text("place\t\t1.0\t2.0\t\tshop\ta.eaf\nplace\t\t2.0\t3.0\tbus\ta.eaf\n")
    assert [label.name for label in read_labels(path)] == ["shop", "bus"]
    path.write_text("place\t\t1.0\t2.0\t\ta.eaf\nplace\t\t2.0\t3.0\t\ta.eaf\n")
    assert [label.name for label in read_labels(path)] == ["", ""]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("day.TextGrid", "0\t10\thome\n", "not a valid TextGrid"),
        ("day.TextGrid", "", "is empty"),
        ("day.csv", "start,end\n46095.375,46095.396\n46095.396,46095.6\n", "count of days"),
        ("day.eaf", "<ANNOTATION_DOCUMENT>", "not a valid EAF"),
        ("day.rttm", "SPEAKER a 1 zero 10 <NA> <NA> x <NA> <NA>\n", "not a valid RTTM"),
        ("day.rttm", "SPEAKER a 1 5 -1 <NA> <NA> x <NA> <NA>\n", "positive duration"),
        ("day.txt", "Begin Time - PAL\tEnd Time - PAL\tplace\n", "line 1: export both"),
        ("day.txt", "place\t\t1.0\t2.0\ta\nplace\t\t5.0\t3.0\tb\n", "line 2: the annotation ends"),
    ],
)
def test_invalid_file_gives_error_message(name, text, message, tmp_path):
    (path := tmp_path / name).write_text(text)
    with pytest.raises(RoomtoneError, match=message):
        read_labels(path)


@pytest.mark.parametrize("tier", [None, "place"])
@pytest.mark.parametrize("spelling", ["plcae", "place.", "plac", "p1ace", "\uff50lace"])
def test_misspelled_tier_name_in_a_row_is_rejected(spelling, tier, tmp_path):
    (path := tmp_path / "day.tsv").write_text(
        f"place\t\t0.0\t9.0\thome\n{spelling}\t\t9.0\t20.0\tbus\nplace\t\t20.0\t30.0\tshop\n"
    )
    with pytest.raises(RoomtoneError, match=f"has the tiers 'place', '{spelling}', and"):
        read_labels(path, tier=tier)


@pytest.mark.parametrize("row", ["place2\t\t0.0\t1.0\tx", "placeB\t\t300.0\t400.0\tx"])
def test_numbered_or_overlapping_tier_with_a_similar_name_is_ignored(row, tmp_path):
    (path := tmp_path / "day.tsv").write_text(
        f"{format_labels('elan-text', REGIONS, 0, path)}{row}"
    )
    assert read_labels(path) == REGIONS


@pytest.mark.parametrize(
    ("text", "tier", "listing"),
    [
        ("where\t\t2.0\t360.5\tshop\nwhere\t\t360.5\t4000.0\tbus\n", "where", "'where'"),
        ("2.0\t360.5\tx\tshop\n360.5\t4000.0\ty\tbus\n", "column 4", "'column 3', 'column 4'"),
        ("start,end,label,room\n2,360.5,x,shop\n360.5,4000,y,bus\n", "room", "'label', 'room'"),
        (
            "tmin\ttier\ttext\ttmax\n2\troom\tshop\t360.5\n3\tCHI\thi\t4\n360.5\troom\tbus\t4000\n",
            "room",
            "'room', 'CHI'",
        ),
    ],
)
def test_tier_of_a_text_file_is_selected_or_rejected(text, tier, listing, tmp_path):
    (path := tmp_path / "day.txt").write_text(text)
    assert read_labels(path, tier=tier) == REGIONS
    with pytest.raises(RoomtoneError, match=f"tier 'plcae'. Give --tier with one of: {listing}.$"):
        read_labels(path, tier="plcae")


def test_empty_place_tier_is_not_replaced_by_another(tmp_path):
    (path := tmp_path / "day.tsv").write_text(
        "Begin Time - msec\tEnd Time - msec\tplace\tCHI\n3000\t4000\t\thello\n"
    )
    with pytest.raises(RoomtoneError, match=r"no labels in a tier 'place'.* one of: 'CHI'"):
        read_labels(path)


def test_names_that_differ_in_case_or_spacing_are_one_name(tmp_path):
    (path := tmp_path / "day.csv").write_text(
        "start,label\n0,Bus stop\n60,bus\xa0stop\n120,BUS  STOP\0\n180,bus\n"
    )
    assert [label.name for label in read_labels(path)] == [*["Bus stop"] * 3, "bus"]
