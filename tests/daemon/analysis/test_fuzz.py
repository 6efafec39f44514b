"""On mutated input, the readers return valid values or raise RoomtoneError.

The environment variable FUZZ_ROUNDS sets the number of mutations per file.
"""

import gzip
import io
import math
import os
import random

import numpy as np
import pytest

from roomtone import RoomtoneError
from roomtone.analysis.labels import extract_boundary_times, read_labels
from roomtone.analysis.tables import read_table

ROUND_COUNT = int(os.environ.get("FUZZ_ROUNDS", "600"))
FRAGMENTS = [
    *(bytes([byte]) for byte in b',;\t|"\n\r\0#\\.-+:eE 09\xff'),
    *(
        word.encode()
        for word in ("nan", "1e999", "²", "٣", "time", "start", "0001-01-01", "9" * 50)
    ),
]
TABLE = b'time,place,a,b\n0,"x, y",-1.5,2\n2026-03-02T09:01:00,z,1e3,4\n0:02:00,z,5,\n'
LABELS = b"0.0\t10.5\ta\n\\\t1\t2\n10.5\t1:00:00\tb\n"
LABELS_WITH_HEADER = b"Start;Length;Name\n1,5;2;a\n2026-03-02 09:00+01:00;1.000,5;b\n"


def make_npz():
    file = io.BytesIO()
    np.savez_compressed(file, time=[0.0, 60], values=[[1.0], [2]], names=["a"])
    return file.getvalue()


def mutate_bytes(content, rng):
    for _ in range(rng.randint(1, 4)):
        offset = rng.randrange(len(content) + 1)
        insertion = rng.choice(
            [rng.choice(FRAGMENTS), rng.randbytes(1), content[rng.randrange(offset + 1) : offset]]
        )
        content = (
            content[:offset] + insertion + content[offset + rng.choice([0, 1, len(insertion), 9]) :]
        )
    return content


def check_table(path):
    table = read_table(path)
    assert np.isfinite(table.values).all()
    assert table.values.shape == (len(table.times), len(table.names))
    assert (np.diff(table.times) > 0).all()


def check_labels(path):
    labels = read_labels(path)
    assert all(label.start <= label.end < math.inf for label in labels)
    assert all(0 < time < 100 for time in extract_boundary_times(labels, 0, 100))


@pytest.mark.parametrize(
    ("name", "seed", "check"),
    [
        ("t.csv", TABLE, check_table),
        ("t.csv.gz", gzip.compress(TABLE, mtime=0), check_table),
        ("t.npz", make_npz(), check_table),
        ("l.txt", LABELS, check_labels),
        ("l.csv", LABELS_WITH_HEADER, check_labels),
    ],
    ids=["table", "gzip", "npz", "audacity", "labels"],
)
def test_mutated_file_is_parsed_or_rejected(tmp_path, name, seed, check):
    path, rng, rejected_count = tmp_path / name, random.Random(name), 0
    path.write_bytes(seed)
    check(path)
    for _ in range(ROUND_COUNT):
        path.write_bytes(mutate_bytes(seed, rng))
        try:
            check(path)
        except RoomtoneError:
            rejected_count += 1
    assert rejected_count
