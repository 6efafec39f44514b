"""Boots: the microphone recordings of a source that share one clock."""

import sqlite3
from typing import NamedTuple


class Boot(NamedTuple):
    boot_id: str
    source: str
    start: float
    end: float
    frame_count: int
    date_doubt: str


def list_boots(db: sqlite3.Connection) -> list[Boot]:
    """Return the boots that have frames, oldest first."""
    rows = db.execute(
        """SELECT boot, source, min(origin), max(origin + seconds), sum(frames), max(date_doubt)
           FROM recordings WHERE boot != '' AND frames > 0 AND origin IS NOT NULL AND NOT is_removed
           GROUP BY boot, source ORDER BY 3"""
    )
    return list(map(Boot._make, rows))
