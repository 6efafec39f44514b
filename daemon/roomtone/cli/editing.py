"""Applying an edit from a command."""

import click

from roomtone.cli.context import get_context
from roomtone.common.text import sanitize_text
from roomtone.operations.edits.apply import Edit, apply_reported_edit


def apply_and_print[Result](edit: Edit[Result]) -> Result:
    """Apply `edit`, and print what it stated and which guesses followed."""
    result, report = apply_reported_edit(get_context(), edit)
    click.echo(sanitize_text(report.text or "Nothing changed."))
    return result
