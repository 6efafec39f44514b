"""Limits a request's body before waitress buffers it, which it does before the app runs."""

from collections.abc import Mapping
from copy import copy
from typing import Any

from flask import Flask
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from werkzeug.exceptions import HTTPException

from roomtone.web.authentication import authenticate_request
from roomtone.web.imports import MAX_UPLOAD_BYTES, UPLOAD_PATH

MAX_UNAUTHENTICATED_BYTES = 65_536


def create_channel_class(app: Flask) -> type[HTTPChannel]:
    """Return a channel that raises the server's body limit only for an authenticated import."""

    class UploadChannel(HTTPChannel):
        def __init__(self, server: Any, sock: Any, addr: Any, adj: Any, map: Any = None) -> None:
            class UploadParser(HTTPRequestParser):
                def parse_header(self, header_plus: bytes) -> None:
                    super().parse_header(header_plus)
                    path = self.path  # type: ignore[attr-defined]
                    if path == UPLOAD_PATH and _is_authenticated(app, addr, self.headers):
                        self.adj = copy(self.adj)
                        self.adj.max_request_body_size = MAX_UPLOAD_BYTES

            self.parser_class = UploadParser
            super().__init__(server, sock, addr, adj, map)

    return UploadChannel


def _is_authenticated(app: Flask, peer: tuple[str, int], headers: Mapping[str, str]) -> bool:
    environ = {"REMOTE_ADDR": peer[0], "REMOTE_PORT": str(peer[1])}
    environ["HTTP_COOKIE"] = headers.get("COOKIE", "")
    with app.test_request_context(UPLOAD_PATH, method="POST", environ_overrides=environ):
        try:
            return authenticate_request() is None
        except HTTPException:
            return False
