"""Runs the web UI under waitress, as a service."""

import logging
import socket
import threading
import webbrowser
from ipaddress import ip_address

from waitress.server import create_server

from roomtone.common.config import WebSettings
from roomtone.common.context import AppContext
from roomtone.services.lifecycle import run_service
from roomtone.web.app import create_app
from roomtone.web.authentication import TOKEN_HINT
from roomtone.web.body_limits import MAX_UNAUTHENTICATED_BYTES, create_channel_class
from roomtone_device.errors import RoomtoneError

_WATCHDOG_INTERVAL_SECONDS = 10


def run_server(context: AppContext, *, open_browser: bool = False) -> None:
    with (
        run_service(context.data_directory, "serve") as service,
        _open_listener(context.config.web) as listener,
    ):
        # A page load sends concurrent requests, so a non-empty task queue is not worth a warning.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        app = create_app(context, listener.getsockname()[:2])
        server = create_server(
            app,
            sockets=[listener],
            ident="roomtone",
            threads=6,
            max_request_body_size=MAX_UNAUTHENTICATED_BYTES,
            max_request_header_size=32_768,
            # Block on a slow client before the output buffer overflows to a temporary file.
            outbuf_high_watermark=1 << 21,
            outbuf_overflow=1 << 25,
            asyncore_loop_timeout=_WATCHDOG_INTERVAL_SECONDS,
        )
        server.channel_class = create_channel_class(app)  # type: ignore[union-attr]
        threading.Thread(target=server.run, daemon=True).start()
        url = _get_url(listener)
        print(f"The diary is at {url}", flush=True)
        service.notify_ready()
        if open_browser:
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        while not service.stop_event.wait(_WATCHDOG_INTERVAL_SECONDS):
            # Notify the watchdog from waitress's event loop, so that a hung loop causes a restart.
            server.trigger.pull_trigger(service.reset_watchdog)  # type: ignore[union-attr]
        # An open page keeps sending requests. Dropping them on exit is not worth a warning.
        logging.getLogger("waitress").setLevel(logging.ERROR)
        server.task_dispatcher.shutdown(timeout=2)


def _open_listener(settings: WebSettings) -> socket.socket:
    try:
        candidates = socket.getaddrinfo(
            settings.host.strip("[]"), settings.port, type=socket.SOCK_STREAM
        )
        family, *_, address = min(candidates, key=lambda candidate: candidate[0] != socket.AF_INET)
        if not settings.token and not ip_address(address[0]).is_loopback:
            raise RoomtoneError(
                f"{settings.host} is not a loopback address, so it requires a token. {TOKEN_HINT}"
            )
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise RoomtoneError(
            f"Cannot listen on {settings.host}, port {settings.port}: {cause}. "
            "Choose another address with --host or --port."
        ) from None


def _get_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if ip_address(host).is_unspecified:
        host = socket.gethostname()
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
