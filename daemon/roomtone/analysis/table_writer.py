"""Writes a feature table in the formats that `roomtone.analysis.tables` reads."""

import csv
import gzip
from collections.abc import Sequence
from pathlib import Path
from typing import IO

import numpy as np

from roomtone.analysis.tables import FeatureTable
from roomtone.common.text import escape_csv_formula

TABLE_SUFFIXES = (".csv", ".csv.gz", ".npz")


def write_tables_csv(
    tables: Sequence[FeatureTable], file: IO[str], file_names: Sequence[str] = ()
) -> None:
    """Write `tables`, which have the same columns, to `file` as one CSV at single precision.

    `file_names` has a name for each table, and adds the column `file`.
    """
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow([*(["file"] if file_names else []), "time", *tables[0].names])
    for index, table in enumerate(tables):
        prefix = [escape_csv_formula(file_names[index])] if file_names else []
        writer.writerows(
            [*prefix, f"{time:.3f}", *(f"{value:.8g}" for value in values.tolist())]
            for time, values in zip(table.times, table.values, strict=True)
        )


def save_tables(tables: Sequence[FeatureTable], path: Path, file_names: Sequence[str] = ()) -> None:
    """Write `tables` in the format that the suffix of `path` (one of `TABLE_SUFFIXES`) selects."""
    if path.suffix.lower() == ".npz":
        arrays = {
            "time": np.concatenate([table.times for table in tables]),
            "values": np.concatenate([table.values for table in tables]),
            "names": np.array(tables[0].names),
        }
        if file_names:
            arrays["files"] = np.repeat(file_names, [len(table.times) for table in tables])
        with path.open("wb") as archive:
            np.savez(archive, allow_pickle=False, **arrays)
    else:
        opener = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(path, "wt", encoding="utf-8") as file:
            write_tables_csv(tables, file, file_names)
