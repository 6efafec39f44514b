"""The History view, and the routes that undo and redo an edit."""

from flask import Blueprint, Response

from roomtone.operations.edits.apply import redo_edit, undo_edit
from roomtone.storage.edit_log import find_next_edit, list_edits
from roomtone.web.context import get_app_context, get_database
from roomtone.web.parameters import parse_id
from roomtone.web.rendering import render_page
from roomtone.web.responses import report_success

blueprint = Blueprint("history", __name__)


@blueprint.get("/history")
def show_history() -> str:
    db = get_database()
    next_edits = [find_next_edit(db, is_undone=is_undone) for is_undone in (False, True)]
    return render_page("history.html", edits=list_edits(db)[::-1], next_edits=next_edits)


@blueprint.post("/edit/undo")
def undo_logged_edit() -> Response:
    edit = undo_edit(get_app_context(), parse_id("edit"))
    return report_success(f"Undone: {edit.description}", edit_id=edit.id, is_undone=True)


@blueprint.post("/edit/redo")
def redo_logged_edit() -> Response:
    edit = redo_edit(get_app_context(), parse_id("edit"))
    return report_success(edit.description, edit_id=edit.id)
