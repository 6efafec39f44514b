import gzip
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from roomtone import RoomtoneError
from roomtone.analysis.tables import MAX_COLUMNS, FeatureTable, read_table

VALUES = [[-1234.5, 0.25], [12.75, 1.5], [13, 2]]
VALID_CSV = "time,a,b\n1772442000,-1234.5,0.25\n1772442060,12.75,1.5\n1772442120,13,2\n"


@pytest.fixture
def table_reader(tmp_path):
    def read_content(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, **options)

    return read_content


@pytest.mark.parametrize(
    "text",
    [
        VALID_CSV,
        "\ufeff" + VALID_CSV.replace("\n", ",\r\n") + ",,,\r\n",
        "# " + VALID_CSV.replace(",", "\t"),
        "Exported,2026-03-02\n\n" + VALID_CSV.replace(",", ";").replace(".", ","),
        VALID_CSV.replace("-1234.5", '"\u22121,234.5"').replace("12.75", " 1.275E+01 "),
        ",place,a,TIME ,b,note\n"
        '2,"two\nlines",13,2026-03-02T09:02:00Z,2\n'
        "1,#1 café,12.75,2026-03-02T10:01:00+01:00,1.5,\n"
        "0,7,-1234.5,2026-03-02 09:00,0.25,\n",
    ],
)
def test_spreadsheet_formats_are_parsed(table_reader, text, caplog):
    table = table_reader(text)
    assert (table.names, table.values.tolist()) == (["a", "b"], VALUES)
    assert table.times.tolist() == [1772442000, 1772442060, 1772442120]
    assert not caplog.text


def test_gzip_is_read_and_truncation_is_reported(table_reader):
    compressed = gzip.compress(VALID_CSV.encode())
    assert table_reader(compressed, "t.CSV.GZ").values.tolist() == VALUES
    with pytest.raises(RoomtoneError, match="truncated or corrupt gzip"):
        table_reader(compressed[:-12], "t.csv.gz")


def test_incomplete_row_is_dropped_without_shifting_offsets(table_reader, caplog):
    table = table_reader(VALID_CSV.replace("0.25", "NaN"))
    assert (table.times - table.start).tolist() == [60, 120]
    assert "line 2: a number is missing" in caplog.text


def test_rows_are_sorted_and_deduplicated_with_warnings(table_reader, caplog):
    assert table_reader("time,a\n60,1\n0,0\n120,2\n60,9\n").values.tolist() == [[0], [1], [2]]
    assert "out of order" in caplog.text
    assert "1 rows that repeat" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (VALID_CSV.replace("12.75", "#DIV/0!"), "line 3: '#DIV/0!' in column 'a'"),
        (VALID_CSV.replace("12.75", "inf"), "line 3: 'inf' in column 'a'"),
        (VALID_CSV.replace("12.75", "1e200"), "line 3: '1e200' in column 'a'"),
        (VALID_CSV.replace("12.75", "12,75"), "line 3: 4 cells under 3 headings"),
        (VALID_CSV + "Total,1,2\n", "line 5: cannot read 'Total'"),
        ("time,a\n1772442000000,1\n", "line 2: .* Give it in seconds"),
        ("time (min),a\n0,1\n", "line 1: .* not in seconds"),
        ("time,a\n46083.375,1\n46083.3757,2\n", "count of days"),
        ("time,a\n2026-10-25 02:30,1\n", "line 2: .* is ambiguous"),
        ("time,caf\xe9\n0,1\n".encode("cp1252"), "not UTF-8.*0xe9.*Save it as UTF-8"),
        # The invalid byte is beyond the first read buffer and the sampled rows.
        pytest.param(b"time,a\n" + b"0,1\n" * 9000 + b"\xff", "not UTF-8.*0xff", id="late byte"),
        ("when,a\n0,1\n", "no `time` column"),
        ("time,a\n", "no rows"),
        ("time,place\n0,home\n", "0 numeric columns"),
        ("time,a,b\n0,1,\n60,,2\n", "no complete row"),
        (f"time{',a' * (MAX_COLUMNS + 1)}\n0{',1' * (MAX_COLUMNS + 1)}", "Give 1 to 512"),
    ],
)
def test_invalid_table_error_names_cause(table_reader, text, message):
    with pytest.raises(RoomtoneError, match=message):
        table_reader(text, timezone=ZoneInfo("Europe/Berlin"))


@pytest.mark.parametrize(
    "arrays",
    [
        {"time": [0.0], "values": [[1.0]]},
        {"time": [0.0], "values": [[1.0, 2.0]], "names": ["a"]},
        {"time": [0.0], "values": [[np.nan]], "names": ["a"]},
        {"time": [0.0], "values": [[1.0]], "names": np.array([print], object)},  # A pickle.
    ],
)
def test_invalid_npz_is_rejected(tmp_path, arrays):
    np.savez(tmp_path / "t.npz", **arrays)
    with pytest.raises(RoomtoneError, match="not a feature table"):
        read_table(tmp_path / "t.npz")


def test_dense_rows_are_averaged_per_minute():
    seconds = np.arange(150.0)
    table = FeatureTable(seconds + 7, ["a"], seconds[:, None], 7).downsample_to_minutes()
    assert table.times.tolist() == [7, 67, 127]
    assert table.values.ravel().tolist() == [29.5, 89.5, 134.5]


def test_spreadsheet_forms_of_negative_numbers_are_read(tmp_path):
    (path := tmp_path / "table.csv").write_text("time,a,b\n0,(1.5),2.5-\n60,(3),4-\n")
    assert read_table(path).values.tolist() == [[-1.5, -2.5], [-3, -4]]
