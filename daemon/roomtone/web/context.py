"""Request-scoped access to the AppContext and the database."""

import sqlite3
from contextlib import ExitStack

from flask import current_app, g

from roomtone.common.context import AppContext
from roomtone.common.recorder_time import get_current_time
from roomtone.pipeline.reader import open_reader
from roomtone.storage.connection import begin_snapshot
from roomtone.web.peer_account import SocketAddress

APP_CONTEXT_KEY = "roomtone.context"
SERVER_ADDRESS_KEY = "roomtone.server_address"


def get_app_context() -> AppContext:
    context: AppContext = current_app.extensions[APP_CONTEXT_KEY]
    return context


def get_now() -> float:
    """Return the Unix time on the recorder's clock, which `set_true_time` corrects."""
    return get_current_time(get_app_context())


def get_server_address() -> SocketAddress:
    address: SocketAddress = current_app.extensions[SERVER_ADDRESS_KEY]
    return address


def get_database() -> sqlite3.Connection:
    """Return this request's read-only connection. All its queries read one snapshot."""
    if "db" not in g:
        g.exit_stack = ExitStack()
        g.db = g.exit_stack.enter_context(open_reader(get_app_context().data_directory))
        begin_snapshot(g.db)
    db: sqlite3.Connection = g.db
    return db


def close_database(_: BaseException | None = None) -> None:
    if g.pop("db", None):
        g.exit_stack.close()
