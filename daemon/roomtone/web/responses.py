"""The responses to a form submission, which forms.js handles by their status."""

from http import HTTPStatus
from typing import Any

from flask import Response, abort, render_template, request

from roomtone.operations.edits.apply import Edit, apply_reported_edit
from roomtone.web.context import get_app_context


def apply_and_report(edit: Edit[object]) -> Response:
    """Apply `edit`, and return the response that describes it and offers Undo."""
    _, report = apply_reported_edit(get_app_context(), edit)
    return report_success(report.text, edit_id=report.edit_id)


def report_success(
    notification: str = "", *, edit_id: int = 0, is_undone: bool = False
) -> Response:
    """Return the response that refreshes the page, and shows `notification` if there is one.

    With `edit_id`, the notification offers Undo, or Redo if `is_undone`.
    """
    if not notification:
        return Response(status=HTTPStatus.NO_CONTENT)
    return Response(
        render_template(
            "notification.html", text=notification, edit_id=edit_id, is_undone=is_undone
        )
    )


def require_confirmation(template_name: str, **variables: Any) -> None:
    """Abort with the dialog `template_name`, unless the request was submitted from a dialog."""
    if "confirmed" not in request.form:
        dialog_html = render_template(f"dialogs/{template_name}", **variables)
        abort(Response(dialog_html, HTTPStatus.CONFLICT))
