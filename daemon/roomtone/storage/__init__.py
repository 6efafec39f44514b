"""The SQLite database: its schema, typed records, and all SQL."""
