"""Format 2: overlapping uploads, and pieces that share a start tag."""

STATEMENTS = (
    # The source that the recording would have if it overlapped no other there; otherwise empty.
    "ALTER TABLE recordings ADD COLUMN displaced_from TEXT NOT NULL DEFAULT ''",
    "CREATE INDEX recordings_displaced ON recordings (displaced_from) WHERE displaced_from != ''",
    "CREATE INDEX recordings_stamp ON recordings (stamp) WHERE stamp IS NOT NULL",
)
