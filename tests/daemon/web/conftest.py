import os
import socket
import subprocess
import threading
import time
from contextlib import ExitStack

import pytest
from jinja2 import FileSystemBytecodeCache
from playwright.sync_api import expect, sync_playwright
from werkzeug.serving import make_server

from roomtone.common.context import load_context
from roomtone.web.app import create_app
from tests.support.chromium import launch_chromium
from tests.support.commands import run_service_process
from tests.support.sample_diary import sample_data, sample_data_template  # noqa: F401
from tests.support.timeouts import TIMEOUT_SECONDS
from tests.support.tools import require_tool


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listening_socket:
        yield listening_socket


@pytest.fixture(scope="package")
def template_cache(tmp_path_factory):
    return FileSystemBytecodeCache(tmp_path_factory.mktemp("templates"))


@pytest.fixture
def app_factory(data, config, listener, template_cache):
    """Return a factory of apps that share compiled templates, which are slow to compile."""

    def build_app():
        app = create_app(load_context(config, data), listener.getsockname())
        app.jinja_env.bytecode_cache = template_cache
        return app

    return build_app


@pytest.fixture
def client_factory(app_factory, config, listener):
    """Yield a factory of same-origin Flask test clients, with the address of a real connection."""
    with socket.create_connection(listener.getsockname()) as connection:

        def build_client(zone="", token=""):
            config.write_text(f'zone = "{zone}"\n[web]\ntoken = "{token}"')
            client = app_factory().test_client()
            client.environ_base.update(
                HTTP_ORIGIN="http://localhost", REMOTE_PORT=connection.getsockname()[1]
            )
            return client

        yield build_client


@pytest.fixture
def base_url(app_factory, listener):
    """Yield the URL of the web UI in a thread, which starts faster than `server_factory`."""
    host, port = listener.getsockname()
    server = make_server(host, port, app_factory(), threaded=True, fd=listener.fileno())
    threading.Thread(target=server.serve_forever, args=(0.05,)).start()
    yield f"http://{host}:{port}"
    server.shutdown()


@pytest.fixture
def timezone_setter():
    """Yield a function that sets the system timezone of this process to a POSIX TZ value."""

    def set_timezone(value):
        os.environ["TZ"] = value
        time.tzset()

    original_value = os.environ["TZ"]
    yield set_timezone
    set_timezone(original_value)


@pytest.fixture
def server_factory():
    """Return a function that runs `roomtone serve` until teardown and returns its base URL."""
    with ExitStack() as stack:

        def start_process():
            service = run_service_process("serve", "--port", 0, stdout=subprocess.PIPE, text=True)
            return stack.enter_context(service).stdout.readline().split()[-1].rstrip("/")

        yield start_process


@pytest.fixture(scope="package")
def browser():
    chromium = require_tool("chromium")
    expect.set_options(timeout=1000 * TIMEOUT_SECONDS)
    with sync_playwright() as playwright:
        yield launch_chromium(playwright, chromium)


@pytest.fixture(scope="package")
def shared_page(browser):
    """Yield one page for all tests, because each new one starts a renderer process."""
    with browser.new_context(timezone_id="Pacific/Auckland") as context:
        yield context.new_page()


@pytest.fixture
def page(shared_page):
    """Yield a page in another timezone, and fail on any script error or CSP violation."""
    errors, viewport_size = [], shared_page.viewport_size
    listeners = {
        "pageerror": lambda error: errors.append(error),
        "console": lambda message: (
            "Security Policy" in message.text and errors.append(message.text)
        ),
    }
    for event, listener in listeners.items():
        shared_page.on(event, listener)
    yield shared_page
    shared_page.goto("about:blank")
    for event, listener in listeners.items():
        shared_page.remove_listener(event, listener)
    shared_page.set_viewport_size(viewport_size)
    shared_page.context.clear_cookies()
    assert not errors
