"""Format 2: removed recordings, renamed sources and relinked uploads."""

STATEMENTS = (
    "ALTER TABLE recordings ADD COLUMN is_removed INTEGER NOT NULL DEFAULT 0",
    # A removed recording has its own timeline, which holds its corrections until it is restored.
    "DROP INDEX recordings_timeline",
    "ALTER TABLE recordings DROP COLUMN timeline",
    """ALTER TABLE recordings ADD COLUMN timeline TEXT AS (CASE
    WHEN is_removed THEN 'removed:' || key
    WHEN origin IS NULL THEN 'undated:' || key ELSE 'source:' || source END)""",
    "CREATE INDEX recordings_timeline ON recordings (timeline, start)",
    # These rows move with their recording.
    *(
        f"CREATE INDEX {table}_recording ON {table} (recording_id)"
        for table in ("boundaries", "episodes", "corrections")
    ),
    """CREATE TABLE source_renames (
    -- A recording that arrives under old_name is stored under new_name.
    id INTEGER PRIMARY KEY,
    old_name TEXT NOT NULL UNIQUE,
    new_name TEXT                       -- NULL if the rename no longer applies
)""",
    # The edit log refers to an upload by id, so an id must never be renumbered or reused.
    "DROP VIEW files",
    "ALTER TABLE uploads RENAME TO format_1_uploads",
    """CREATE TABLE uploads (
    path TEXT NOT NULL,
    recording_id INTEGER NOT NULL REFERENCES recordings (id),
    state TEXT NOT NULL,                -- reading, done, partial, duplicate or failed
    seconds REAL NOT NULL,
    reason TEXT NOT NULL,
    local INTEGER NOT NULL,             -- 0 if the path is on another recorder
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    UNIQUE (recording_id, path) ON CONFLICT REPLACE
)""",
    "INSERT INTO uploads SELECT *, rowid FROM format_1_uploads",
    "DROP TABLE format_1_uploads",
    "CREATE INDEX uploads_path ON uploads (path)",
    """CREATE VIEW files AS
SELECT u.path, u.state, datetime(r.origin, 'unixepoch', 'localtime') AS start,
       r.origin_from AS start_from, u.seconds, u.reason, r.source
FROM uploads u JOIN recordings r ON r.id = u.recording_id WHERE NOT r.is_removed
ORDER BY r.origin, u.path""",
)
