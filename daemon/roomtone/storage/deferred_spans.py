"""The `deferred_spans` table: work that is put off, so that they run once for many frames."""

import sqlite3
from typing import Literal

from roomtone.storage.connection import insert_row, query_scalar
from roomtone.storage.timelines import Span

type Stage = Literal["detection", "sampling", "clustering"]
"""The first stage to run again. `sampling` is left by a migration, and precedes any other write."""


def defer_span(db: sqlite3.Connection, span: Span, stage: Stage) -> None:
    insert_row(db, "deferred_spans", stage=stage, **span._asdict())


def has_deferred_spans(db: sqlite3.Connection, stage: Stage | None = None) -> bool:
    sql = "SELECT 1 FROM deferred_spans WHERE stage = coalesce(?, stage)"
    return bool(query_scalar(db, sql, stage))


def pop_deferred_spans(db: sqlite3.Connection, stage: Stage) -> list[Span]:
    sql = "DELETE FROM deferred_spans WHERE stage = ? RETURNING timeline, start, end"
    return list(map(Span._make, db.execute(sql, (stage,)).fetchall()))
