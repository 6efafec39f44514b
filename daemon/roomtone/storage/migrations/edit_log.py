"""Format 2: the log of the user's edits, for undo and redo."""

STATEMENTS = (
    """CREATE TABLE edits (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time REAL NOT NULL,
    kind TEXT NOT NULL,
    description TEXT NOT NULL,
    is_undone INTEGER NOT NULL DEFAULT 0,
    state TEXT NOT NULL                 -- JSON: the values that the next undo or redo restores
)""",
)
