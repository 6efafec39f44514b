"""Admits a browser by its local account or, if `web.token` is set, by a session cookie."""

import hmac
import logging
import secrets
from functools import lru_cache
from http import HTTPStatus
from pathlib import Path

from flask import Blueprint, Response, abort, g, render_template, request
from flask.typing import ResponseReturnValue

from roomtone.common.config_file import load_config
from roomtone.common.config_rules import MIN_TOKEN_LENGTH
from roomtone.web.context import get_app_context, get_server_address
from roomtone.web.peer_account import find_peer_uid, has_directory_access
from roomtone_device.errors import RoomtoneError
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY

log = logging.getLogger(__name__)

_COOKIE_MAX_AGE_SECONDS = 365 * SECONDS_PER_DAY
TOKEN_HINT = (
    f"Set web.token in the config file to a secret of {MIN_TOKEN_LENGTH} characters or more, "
    "such as `openssl rand -hex 16` prints."
)

blueprint = Blueprint("authentication", __name__)


def get_token() -> str:
    """Return the token that the config file has now, so that a change needs no restart."""
    context = get_app_context()
    if context.config_path is None:
        return context.config.web.token.strip()
    try:
        return _load_token(context.config_path, context.config_path.read_bytes())
    except (OSError, RoomtoneError) as error:
        # The details may quote the file, so an unauthenticated client does not get them.
        log.warning("Refusing a request: %s", error)
        abort(503, "The config file is invalid or unreadable. The server logs the details.")


@lru_cache(maxsize=1)
def _load_token(config_path: Path, _cache_key: bytes) -> str:
    return load_config(config_path).web.token.strip()


@blueprint.before_app_request
def authenticate_request() -> ResponseReturnValue | None:
    if request.endpoint in ("static", "authentication.sign_in"):
        return None
    if token := get_token():
        g.has_session = _get_session_path(token, _get_session_id()).exists()
        return None if g.has_session else (render_template("sign_in.html"), HTTPStatus.UNAUTHORIZED)
    if not _is_owner_connection():
        abort(
            403,
            "This diary is private. Open it from an account that may read its data directory, "
            "or ask its owner to set web.token.",
        )
    return None


@blueprint.post("/sign-in")
def sign_in() -> ResponseReturnValue:
    token, submitted_token = get_token(), request.form.get("token", "").strip()
    if not token or not hmac.compare_digest(submitted_token.encode(), token.encode()):
        abort(401, "Incorrect token.")
    session_id = secrets.token_urlsafe()
    session_path = _get_session_path(token, session_id)
    session_path.parent.mkdir(parents=True, exist_ok=True)
    session_path.touch()
    response = Response(status=HTTPStatus.NO_CONTENT)
    response.set_cookie(
        _get_cookie_name(), session_id, _COOKIE_MAX_AGE_SECONDS, httponly=True, samesite="Lax"
    )
    return response


@blueprint.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    _get_session_path(get_token(), _get_session_id()).unlink(missing_ok=True)
    response = Response(status=HTTPStatus.NO_CONTENT)
    response.delete_cookie(_get_cookie_name())
    return response


def _is_owner_connection() -> bool:
    peer = request.environ["REMOTE_ADDR"], int(request.environ["REMOTE_PORT"])
    uid = find_peer_uid(peer, get_server_address())
    return uid is not None and has_directory_access(uid, get_app_context().data_directory.root)


def _get_cookie_name() -> str:
    # Browsers share cookies between the ports of a host, which may serve different diaries.
    return f"roomtone-{get_server_address()[1]}"


def _get_session_id() -> str:
    return request.cookies.get(_get_cookie_name(), "")


def _get_session_path(token: str, session_id: str) -> Path:
    """Return the empty file that marks a session as valid. Another `token` gives another path."""
    digest = hmac.new(token.encode(), session_id.encode(), "sha256").hexdigest()
    return get_app_context().data_directory.run_directory / f"session-{digest}"
