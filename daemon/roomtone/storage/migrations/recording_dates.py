"""Format 2: how reliable the date of a recording is."""

STATEMENTS = ("ALTER TABLE recordings ADD COLUMN date_doubt TEXT NOT NULL DEFAULT ''",)
