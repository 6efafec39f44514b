"""Host and Origin validation, and security response headers."""

import re
import socket
from contextlib import suppress
from ipaddress import ip_address

from flask import Blueprint, abort, request
from werkzeug import Response

from roomtone.web.authentication import get_token
from roomtone.web.context import get_app_context

MAX_BODY_BYTES = 8192
_HOST_PATTERN = re.compile(r"(?:\[([0-9a-f:.]+)\]|([0-9a-z._-]+))(?::[0-9]{1,5})?")
_SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "media-src 'self' blob:; connect-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

blueprint = Blueprint("security", __name__)


@blueprint.before_app_request
def validate_host_and_origin() -> None:
    host = request.headers.get("Host", "").lower()
    if not _is_allowed_host(host):
        abort(403, f"The host {host!r} is not allowed. Use the IP address, or set web.host.")
    if not _is_allowed_origin(host):
        abort(403, "Cross-origin requests are not allowed.")


def _is_allowed_host(host: str) -> bool:
    """Prevent DNS rebinding, which requires an attacker's domain name in the `host` header."""
    match = _HOST_PATTERN.fullmatch(host)
    if not match:
        return False
    hostname, settings = match[1] or match[2], get_app_context().config.web
    with suppress(ValueError):
        return ip_address(hostname).is_loopback or bool(get_token())
    if hostname in ("localhost", settings.host.lower()):
        return True
    # Allows pi, pi.local and pi.lan. An attacker's pi.example.com also matches, but the browser
    # does not send the cookie to that domain.
    local_name = socket.gethostname().lower().split(".")[0]
    return bool(get_token()) and hostname.split(".")[0] == local_name


def _is_allowed_origin(host: str) -> bool:
    origin = request.headers.get("Origin")
    if origin is None and request.method in ("GET", "HEAD"):
        # Allow top-level navigation from another site, but not subresource requests.
        is_cross_origin = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        return not is_cross_origin or request.headers.get("Sec-Fetch-Dest") == "document"
    return origin in (f"http://{host}", f"https://{host}")


@blueprint.after_app_request
def add_security_headers(response: Response) -> Response:
    response.headers.update(_SECURITY_HEADERS)
    if request.endpoint != "static":
        response.cache_control.no_store = True  # `forget` cannot erase a browser's cache.
    return response
