"""The database schema, as migrations. A released migration never changes: add another."""

from collections.abc import Sequence

from sqlite_utils import Database, Migrations

from roomtone.storage.migrations import (
    edit_log,
    erasure,
    format_1,
    format_3,
    imports,
    recording_dates,
    segments,
    source_edits,
    speech,
    upload_identity,
)

migrations = Migrations("roomtone")


def _add_migration(stored_name: str, format_version: int, statements: Sequence[str]) -> None:
    @migrations(name=stored_name)
    def execute_statements(db: Database) -> None:
        for statement in statements:
            db.execute(statement)
        db.execute(f"PRAGMA user_version = {format_version}")


_add_migration("create_diary", 1, format_1.STATEMENTS)
_add_migration(
    "format_2",
    2,
    (
        *recording_dates.STATEMENTS,
        *upload_identity.STATEMENTS,
        *erasure.STATEMENTS,
        *segments.STATEMENTS,
        *imports.STATEMENTS,
        *edit_log.STATEMENTS,
        *source_edits.STATEMENTS,
        *speech.STATEMENTS,
    ),
)
_add_migration("format_3", 3, format_3.STATEMENTS)
