"""Uploading a track, a calendar or labels."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from flask import Blueprint, Response, abort, request

from roomtone.importing.evidence import MAX_MEGABYTES
from roomtone.operations.imports import describe_import, import_file
from roomtone.web.context import get_app_context
from roomtone.web.responses import report_success
from roomtone.web.security import MAX_BODY_BYTES
from roomtone_device.errors import RoomtoneError

MAX_UPLOAD_BYTES = MAX_MEGABYTES * 1_000_000 + MAX_BODY_BYTES
UPLOAD_PATH = "/import"
_MAX_NAME_BYTES = 255

blueprint = Blueprint("imports", __name__)


@blueprint.post(UPLOAD_PATH)
def import_upload() -> Response:
    request.max_content_length = MAX_UPLOAD_BYTES
    upload = request.files["file"]
    name = Path(upload.filename or "").name
    if not Path(name).suffix or "\0" in name or len(os.fsencode(name)) > _MAX_NAME_BYTES:
        abort(400, f"Choose a file whose name has a suffix such as .gpx, not {name[:40]!r}.")
    with TemporaryDirectory(prefix="roomtone-") as directory:
        upload.save(path := Path(directory) / name)
        try:
            counts, report = import_file(get_app_context(), path)
        except RoomtoneError as error:
            raise RoomtoneError(str(error).replace(f"{directory}/", "")) from None
    return report_success(describe_import(path, counts, report), edit_id=report.edit_id)
