"""The Flask application factory and its error handler."""

import sqlite3

from flask import Flask, Response, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from roomtone.common.context import AppContext
from roomtone.web import (
    actions,
    authentication,
    history,
    imports,
    media,
    pages,
    places,
    questions,
    recorder,
    security,
    sources,
    speech,
)
from roomtone.web.context import APP_CONTEXT_KEY, SERVER_ADDRESS_KEY, close_database
from roomtone.web.filters import register_filters
from roomtone.web.messages import split_message
from roomtone.web.peer_account import SocketAddress
from roomtone_device.errors import RoomtoneError


def create_app(context: AppContext, server_address: SocketAddress) -> Flask:
    app = Flask(__name__)
    app.extensions.update({APP_CONTEXT_KEY: context, SERVER_ADDRESS_KEY: server_address})
    app.config["MAX_CONTENT_LENGTH"] = security.MAX_BODY_BYTES
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    register_filters(app.jinja_env)
    for module in (
        security,
        authentication,
        pages,
        places,
        questions,
        imports,
        sources,
        history,
        media,
        actions,
        recorder,
        speech,
    ):
        app.register_blueprint(module.blueprint)
    app.teardown_request(close_database)
    for error_type in (HTTPException, RoomtoneError, OSError, sqlite3.Error):
        app.register_error_handler(error_type, _handle_error)
    return app


def _handle_error(error: Exception) -> ResponseReturnValue:
    """Render `error` as HTML for a navigation, and as plain text for a script's request."""
    if isinstance(error, HTTPException):
        status_code, message = error.code or 500, error.description or error.name
    elif isinstance(error, RoomtoneError):
        status_code, message = 400, split_message(str(error)).cause
    else:
        status_code = 503
        message = f"The diary is unavailable: {error}. If this persists, restart the recorder."
    if "text/html" in request.headers.get("Accept", ""):
        return render_template("error.html", message=message), status_code
    return Response(message, status_code, mimetype="text/plain")
