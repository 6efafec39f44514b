"""Publishes boundary, arrival and conversation events, without blocking on any consumer."""

import logging
import sqlite3
from collections.abc import Callable
from importlib.util import find_spec
from weakref import WeakSet

import zmq

from roomtone.common.context import AppContext
from roomtone.publishing.queued_event import QueuedEvent
from roomtone.storage.conversations import list_changed_conversations
from roomtone.storage.forgotten import get_last_erasure_id, list_erased_ranges_after
from roomtone.storage.places import get_place_names
from roomtone.storage.queries import get_changes_since
from roomtone.storage.settings import get_revision
from roomtone.storage.sources import list_sources
lazy from roomtone.publishing.retained_state import RetainedState, replace_places
lazy from roomtone.publishing.webhook import WebhookClient

log = logging.getLogger(__name__)


class EventPublisher:
    """Reads changes from the database, so that those of edits and `ingest` are published too."""

    def __init__(
        self,
        context: AppContext,
        zmq_context: zmq.Context[zmq.Socket[bytes]],
        db: sqlite3.Connection,
        list_problems: Callable[[], list[str]],
    ) -> None:
        self._db, self._timezone, self._list_problems = db, context.timezone, list_problems
        self._revision = get_revision(db)
        self._socket = zmq_context.socket(zmq.PUB)
        self._socket.linger = 0
        self._socket.bind(context.data_directory.get_socket_address("events"))
        self._webhook: WebhookClient | None = None
        self._mqtt: RetainedState | None = None
        settings = context.config.events
        if settings.webhook:
            self._webhook = WebhookClient(settings.webhook, settings.webhook_token)
        self._context, self._last_erasure_id = context, get_last_erasure_id(db)
        # The clients hold the only other references, so an event leaves this set on delivery.
        self._queued_events = WeakSet[QueuedEvent]()
        if _is_mqtt_enabled(context):
            self._mqtt = RetainedState(context, db, list_problems)

    def publish_changes(self) -> None:
        """Publish an event for each record that changed since the previous call."""
        previous_revision, self._revision = self._revision, get_revision(self._db)
        if previous_revision != self._revision:
            self._publish_events(previous_revision)
        if self._mqtt:
            self._mqtt.publish_periodic_state()

    def close(self) -> None:
        if self._mqtt:
            self._mqtt.close()

    def _publish_events(self, previous_revision: int) -> None:
        if (erasure_id := get_last_erasure_id(self._db)) != self._last_erasure_id:
            self._withdraw_erased_events()
            self._last_erasure_id = erasure_id
        changes = [
            record
            for record in (
                *get_changes_since(self._db, previous_revision),
                *list_changed_conversations(self._db, previous_revision),
            )
            if record.revision <= self._revision
        ]
        for record in changes:
            event = QueuedEvent.from_record(self._db, record, self._timezone)
            log.debug("Publishing %s %d of %s.", event.event_type, record.id, record.source)
            self._socket.send_multipart([event.event_type.encode(), event.encode()])
            self._queued_events.add(event)
            if self._webhook:
                self._webhook.enqueue_event(event)
            self._publish_to_broker(event)
        if self._mqtt:
            self._mqtt.publish_places(record.source for record in changes if record.dated)

    def _publish_to_broker(self, event: QueuedEvent) -> None:
        if self._mqtt and not event.is_cancelled:
            self._mqtt.client.publish_event(self._context.config.events.mqtt_topic, event)

    def _withdraw_erased_events(self) -> None:
        """Cancel the undelivered events that describe erased frames, and renew retained ones."""
        ranges = list_erased_ranges_after(self._db, self._last_erasure_id)
        place_names = set(get_place_names(self._db).values())
        for event in list(self._queued_events):
            event.apply_erasures(ranges, place_names)
        if not self._mqtt:
            return
        events = self._mqtt.client.list_unacknowledged_events()
        if events or not self._mqtt.client.is_connected:  # paho cannot withdraw a queued message.
            self._mqtt.client.disconnect()
            self._mqtt = RetainedState(self._context, self._db, self._list_problems)
            for event in events:
                self._publish_to_broker(event)
        self._mqtt.publish_places(list_sources(self._db))


def refresh_retained_places(context: AppContext, db: sqlite3.Connection) -> bool:
    """Replace the retained episodes without `detect`. Return False if the broker is down."""
    return not _is_mqtt_enabled(context) or replace_places(context, db)


def _is_mqtt_enabled(context: AppContext) -> bool:
    if not context.config.events.mqtt:
        return False
    if not (is_installed := find_spec("paho") is not None):
        log.error('MQTT needs paho-mqtt. In the clone, run `pip install ".[mqtt]"`.')
    return is_installed
