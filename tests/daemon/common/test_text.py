import csv
import io
import json

import pytest

from roomtone.common.text import CHUNK_ROWS, iter_csv_chunks, iter_json_chunks


@pytest.mark.parametrize("row_count", [0, 1, CHUNK_ROWS, 2 * CHUNK_ROWS + 1])
def test_chunks_concatenate_to_one_document(row_count):
    rows = [{"id": str(index), "place": 'a,\n"b"'} for index in range(row_count)]
    assert "".join(iter_json_chunks(iter(rows))) == json.dumps(rows) + "\n"
    reader = csv.DictReader(io.StringIO("".join(iter_csv_chunks(iter(rows), ["id", "place"]))))
    assert (reader.fieldnames, list(reader)) == (["id", "place"], rows)
