import gzip
from zoneinfo import ZoneInfo

import pytest

from roomtone import RoomtoneError
from roomtone.analysis.label import Label
from roomtone.analysis.labels import MAX_LINES, extract_boundary_times, read_labels

REGIONS = [Label(0, 1040.5, "Café"), Label(1040.5, 3725, "street")]
POINTS = [Label(90.5, 90.5, "out"), Label(3725, 3725, "in")]


@pytest.fixture
def label_reader(tmp_path):
    def read_content(content, **options):
        path = tmp_path / "labels.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_labels(path, **options)

    return read_content


@pytest.mark.parametrize(
    "text",
    [
        "0.000000\t1040.500000\tCafé\n1040.500000\t3725.000000\tstreet\n",
        "0,000000\t1040,500000\tCafé\r\n\\\t100,0\t900,0\r\n1040,500000\t3725,000000\tstreet",
        "\ufeffstart,end,label\r0,1040.5,Café\r\r1040.5,3725,street\r,,\r",
        'My walk, Tuesday\n\nPlace;End (s);Start (s)\n"Café";1.040,5;0\nstreet;3725;1.040,5\n',
        "sep=,\nonset, offset, name\n1040.5, 3725, street\n# lunch\n0, 1040.5, Café\n",
        "#,Name,Start,Duration\n1,Café,0:00:00,17:20.5\n2,street,0:17:20.5,2684.5\n",
        "# 5\t6\tdisabled\n0\t1040.5\tCafé\n1040.5\t3725\tstreet\n",
    ],
)
def test_region_formats_are_parsed(label_reader, text):
    assert label_reader(text) == REGIONS


@pytest.mark.parametrize(
    "text",
    ["90.5\t90.5\tout\n3725\t3725\tin", "time,label\n90.5,out\n1:02:05,in", "90.5,out\n3725,in"],
)
def test_point_formats_are_parsed(label_reader, text):
    assert label_reader(text) == POINTS


def test_single_column_of_times_is_parsed(label_reader):
    assert [label.start for label in label_reader("90.5\n3725\n")] == [90.5, 3725]
    assert [label.start for label in label_reader("0:5:00\n75:30.5\n")] == [300, 4530.5]


def test_dates_are_converted_in_given_timezone(label_reader):
    text = "start\n1970-01-02 01:00\n1970/1/3 1:00:00\n1970-01-04T00:00:00Z"
    labels = label_reader(text, timezone=ZoneInfo("Europe/Berlin"))
    assert [label.start for label in labels] == [86_400, 172_800, 259_200]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0\t5\ta\n\n5\tten\tb\n", "line 3: cannot read 'ten'"),
        ("n/a\t5\ta\n5\t9\tb\n", "line 1: cannot read 'n/a'"),
        ("start,end\n1,2\n#VALUE!,4\n", "line 3: cannot read '#VALUE!'"),
        ("0\t5\ta\n9\t6\tb\n", "line 2: the label ends before"),
        ("0 90\n90 120\n", "line 1: cannot read '0 90'"),
        ("-3\t5\ta\n", "line 1: the time -3 is out of range"),
        ("start\n12:30\n", "line 2: 12:30 may be hours or minutes"),
        ("start;end\n1,250;2,500\n", "line 2: the comma in '1,250' may mark"),
        ("start;end\n0;1.250\n", "line 2: the point in '1.250' may mark"),
        ("start\n02/03/2026 09:00\n", "line 2: cannot read '02/03/2026 09:00'"),
        ("start_ms,end_ms\n0,5000\n", "line 1: the column 'start_ms' is not in seconds"),
        ("start,end\n0,5,10,5\n", "line 2: 4 cells under 2 headings"),
        ('0,5,a\n5,9,"b\n9,12,c\n', 'line 2: a cell opens with "'),
        ("", "contains no labels"),
        ("0\t5\ta".encode("utf-16"), "not UTF-8"),
        ("0\t5\ta".encode("utf-16-le"), "not UTF-8.*0x00"),
        ("1\t2\tCafé\n".encode("cp1252"), "not UTF-8.*0xe9.*Save it as UTF-8"),
        ("start\n0:01:60\n", "line 2: cannot read '0:01:60'"),
    ],
)
def test_invalid_file_error_names_cause_and_line(label_reader, text, message):
    with pytest.raises(RoomtoneError, match=message):
        label_reader(text)


def test_size_limits_are_enforced(label_reader, tmp_path):
    with pytest.raises(RoomtoneError, match="line 1: exceeds the limit"):
        label_reader("1" * 200_000)
    with pytest.raises(RoomtoneError, match="exceeds the limit of 20 MB"):
        label_reader(bytes(21_000_000))
    gzip_path = tmp_path / "labels.txt.gz"
    gzip_path.write_bytes(gzip.compress(b"1\n" + b"\n" * MAX_LINES))
    with pytest.raises(RoomtoneError, match="200,000 lines"):
        read_labels(gzip_path)


@pytest.mark.parametrize(
    ("spans", "expected"),
    [
        ([(0, 600), (600, 1800)], [600]),
        ([(2, 596), (603, 1200), (1195, 1790)], [603, 1195]),  # Imprecise edges.
        ([(300, 600), (900, 1200)], [300, 600, 900, 1200]),
        ([(0, 0), (500, 500), (500, 500), (510, 510), (1800, 1800)], [500, 510]),
        ([(0, 10), (10, 20), (30, 1800)], [10, 20, 30]),
    ],
)
def test_boundaries_exclude_recording_edges_and_merge_adjacent_regions(spans, expected):
    assert (
        extract_boundary_times([Label(start, end, "") for start, end in spans], 0, 1800) == expected
    )


@pytest.mark.parametrize(
    "text",
    [
        "line\ttmin\ttier\ttext\ttmax\n1\t2.0\tplace\tshop\t360.0\n",
        "Begin Time - hh:mm:ss.ms\tBegin Time - ss.msec\tEnd Time - ss.msec\tplace\n"
        "00:00:02.000\t2.0\t360.0\tshop\n",
    ],
)
def test_praat_and_elan_headers_are_known(text, tmp_path):
    (path := tmp_path / "labels.txt").write_text(text)
    assert read_labels(path) == [Label(2, 360, "shop")]


@pytest.mark.parametrize(
    "text",
    [
        "Nr;Anfang;Ende\n1;2;360\n",
        "Title\nrow,t0,t1,note\n1,2,360\n",
        "start,finish,label\n2,360,shop\n",
    ],
)
def test_unknown_header_is_rejected(text, tmp_path):
    (path := tmp_path / "labels.txt").write_text(text)
    with pytest.raises(RoomtoneError, match=r"Name (it|the columns) `"):
        read_labels(path)


@pytest.mark.parametrize(
    ("regions", "expected"),
    [
        ([(0, 600, "home"), (600, 1200, "home"), (1200, 1800, "bus")], [1200]),
        ([(0, 595, "home"), (605, 1210, "home"), (1200, 1800, "home")], []),
        ([(0, 600, "home"), (900, 1800, "home")], [600, 900]),
        ([(0, 600, "home"), (600, 610, "lift"), (610, 1800, "home")], [600, 610]),
    ],
)
def test_join_between_equal_labels_is_no_boundary(regions, expected):
    assert extract_boundary_times([Label(*region) for region in regions], 0, 1800) == expected
