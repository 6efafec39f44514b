"""Format 2: records that keep forgotten audio erased."""

STATEMENTS = (
    # For a recording that a restored database does not have yet, and so has no recording_id.
    "ALTER TABLE forgotten ADD COLUMN recording_key TEXT",
    # The boot whose clock measured a span of Unix time, and its boot time by that clock.
    "ALTER TABLE forgotten ADD COLUMN boot TEXT",
    "ALTER TABLE forgotten ADD COLUMN booted REAL",
    # 1 if frames were dropped by a start time that an earlier part of the series may yet correct.
    "ALTER TABLE forgotten ADD COLUMN provisional INTEGER NOT NULL DEFAULT 0",
    "CREATE INDEX forgotten_recording ON forgotten (recording_id)",
    # Names the directory that all backups of this diary share.
    "INSERT INTO settings VALUES ('diary_id', lower(hex(randomblob(4))))",
)
