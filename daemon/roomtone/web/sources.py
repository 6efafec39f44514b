"""The Sources view, and the routes that edit sources and recordings."""

from pathlib import Path

from flask import Blueprint, Response, abort, request

from roomtone.operations.edits.recordings import (
    MoveRecording,
    RemoveRecording,
    RemoveSource,
    RenameSource,
)
from roomtone.operations.edits.relinking import find_moved_uploads
from roomtone.storage.sources import has_source, list_recording_entries, list_source_entries
from roomtone.web.context import get_app_context, get_database
from roomtone.web.parameters import parse_id
from roomtone.web.rendering import render_page
from roomtone.web.responses import apply_and_report, require_confirmation

_PAGE_RECORDING_COUNT = 50

blueprint = Blueprint("sources", __name__)


@blueprint.get("/sources")
def show_sources() -> str:
    db, is_removed = get_database(), "removed" in request.args
    offset = max(parse_id("offset"), 0) if "offset" in request.args else 0
    recordings = list_recording_entries(
        db, None, is_removed=is_removed, limit=_PAGE_RECORDING_COUNT + 1, offset=offset
    )
    return render_page(
        "sources.html",
        sources=list_source_entries(db),
        recordings=recordings[:_PAGE_RECORDING_COUNT],
        is_removed=is_removed,
        next_offset=recordings[_PAGE_RECORDING_COUNT:] and offset + _PAGE_RECORDING_COUNT,
    )


@blueprint.post("/source/rename")
def rename_source() -> Response:
    source, name = request.form["source"], request.form["name"].strip()
    if name != source and has_source(get_database(), name):
        require_confirmation("merge_sources.html", source=source, name=name)
    return apply_and_report(RenameSource(source, name))


@blueprint.post("/source/remove")
def remove_source() -> Response:
    return apply_and_report(RemoveSource(request.form["source"], "restore" not in request.form))


@blueprint.post("/recording/move")
def move_recording() -> Response:
    return apply_and_report(MoveRecording(request.form["recording"], request.form["name"]))


@blueprint.post("/recording/remove")
def remove_recording() -> Response:
    is_removed = "restore" not in request.form
    return apply_and_report(RemoveRecording(request.form["recording"], is_removed))


@blueprint.post("/recording/relink")
def relink_uploads() -> Response:
    path = Path(request.form["path"].strip())
    if not path.is_absolute():
        abort(400, "Enter the full path of a file or directory on the recorder, starting with /.")
    return apply_and_report(find_moved_uploads(get_app_context(), [path]))
