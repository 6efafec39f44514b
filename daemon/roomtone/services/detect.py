"""The detect service: receives messages, commits and acknowledges them, and publishes events."""

import logging
import sqlite3
import time
from contextlib import closing

import zmq

from roomtone.common.context import AppContext
from roomtone.operations.recovery import (
    list_pending_salvages,
    quarantine_database,
    salvage_database,
)
from roomtone.operations.spools import store_or_reject_messages
from roomtone.pipeline.writer import Writer, open_writer
from roomtone.publishing.publisher import EventPublisher
from roomtone.services.lifecycle import ServiceHandle, run_service
from roomtone.storage.integrity import find_corruption
from roomtone.transport.receiver import Receiver
lazy from roomtone.operations.status import get_status

log = logging.getLogger(__name__)

_RECEIVE_TIMEOUT_SECONDS = 1
_RETRY_DELAY_SECONDS = 2
# A recorder whose clock is years behind defers work with each frame.
_MAX_DEFERRED_LOAD = 0.01


def run_detect_service(context: AppContext) -> None:
    """Recover the database if it is corrupt, then process messages until SIGTERM or SIGINT."""
    data_directory = context.data_directory
    with run_service(data_directory, "detect") as service:
        service.notify_ready()
        _recover_database(context, service)
        zmq_context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
        try:
            # On a Pi, deriving months of frames again can exceed the watchdog's timeout.
            with open_writer(context, service.reset_watchdog) as writer:
                receiver = Receiver(zmq_context, data_directory, context.config.link.listen)
                publisher = EventPublisher(
                    context, zmq_context, writer.db, lambda: _list_problems(context)
                )
                with closing(publisher):
                    log.info("Writing to %s.", data_directory.database_path)
                    _run_receive_loop(service, receiver, writer, publisher)
        finally:
            zmq_context.destroy()


def _run_receive_loop(
    service: ServiceHandle, receiver: Receiver, writer: Writer, publisher: EventPublisher
) -> None:
    next_deferred_time = 0.0
    while not service.stop_event.is_set():
        batches = receiver.receive_batches(_RECEIVE_TIMEOUT_SECONDS)
        messages = [message for batch in batches for message in batch.messages]
        try:
            if batches:
                store_or_reject_messages(writer, messages)
                log.debug("Committed %d messages from %d batches.", len(messages), len(batches))
            elif (start_time := time.monotonic()) >= next_deferred_time:
                writer.run_deferred()
                next_deferred_time = (
                    start_time + (time.monotonic() - start_time) / _MAX_DEFERRED_LOAD
                )
        except (sqlite3.OperationalError, OSError) as error:
            log.error(
                "Cannot write the database: %s. Frames stay in the spool. Free disk space.", error
            )
            service.stop_event.wait(_RETRY_DELAY_SECONDS)
            continue
        for batch in batches:
            batch.send_reply()
        publisher.publish_changes()
        service.reset_watchdog()


def _list_problems(context: AppContext) -> list[str]:
    try:
        return get_status(context)["problems"]
    except OSError as error:  # A failing health check must not stop detection.
        return [f"The health check failed: {error}. Run `roomtone doctor`."]


def _recover_database(context: AppContext, service: ServiceHandle) -> None:
    """Quarantine the database if it is corrupt, and salvage its rows into a new one."""
    data_directory = context.data_directory
    if data_directory.database_path.exists() and (
        corruption := find_corruption(
            data_directory.database_path,
            check_all_frames=data_directory.corruption_marker_path.exists(),
            progress=service.reset_watchdog,
        )
    ):
        corrupt_path = quarantine_database(data_directory)
        log.error("The database is corrupt (%s). It was moved to %s.", corruption, corrupt_path)
    data_directory.corruption_marker_path.unlink(missing_ok=True)
    # This includes a salvage that an earlier process did not finish.
    for corrupt_path in list_pending_salvages(data_directory):
        with open_writer(context, service.reset_watchdog) as writer:
            frame_count = salvage_database(corrupt_path, writer)
            log.error("Salvaged %d frames into a new database.", frame_count)
