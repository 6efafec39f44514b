"""An MQTT client that keeps a set of retained messages on the broker, across reconnections."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode

from roomtone.common.urls import parse_broker_url
from roomtone.publishing import MAX_QUEUED_EVENTS
from roomtone.publishing.queued_event import QueuedEvent

log = logging.getLogger(__name__)


class MqttClient:
    """Connects and reconnects on paho's network thread, which also runs the callbacks."""

    def __init__(self, url: str) -> None:
        self.lock = threading.RLock()
        """Held during each callback, and while the retained messages change."""
        self.on_connect: Callable[[], None] = lambda: None
        self._broker = broker = parse_broker_url(url)
        self._retained_payloads: dict[str, str] = {}
        self._subscriptions: list[str] = []
        self._acknowledgements = threading.Semaphore(0)
        self._events_by_message_id: dict[int, QueuedEvent] = {}
        # paho's thread only appends here, because it may report an id before `publish` returns it.
        self._acknowledged_ids: deque[int] = deque()
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        if broker.username:
            client.username_pw_set(broker.username, broker.password)
        if broker.uses_tls:
            client.tls_set()
        client.reconnect_delay_set(1, 30)
        client.on_connect = self._handle_connect
        client.on_publish = self._handle_acknowledgement
        client.on_connect_fail = self._handle_connect_failure

    def set_last_will(self, topic: str, payload: str) -> None:
        self._client.will_set(topic, payload, qos=1, retain=True)

    def subscribe(self, topic_filter: str, callback: Callable[[MQTTMessage], None]) -> None:
        """Subscribe from the next connection on. The broker queues nothing between connections."""

        def handle_message(_: Client, __: Any, message: MQTTMessage) -> None:
            with self.lock:
                callback(message)

        self._subscriptions.append(topic_filter)
        self._client.message_callback_add(topic_filter, handle_message)

    def connect(self) -> None:
        self._client.max_queued_messages_set(MAX_QUEUED_EVENTS + len(self._retained_payloads))
        self._client.connect_async(self._broker.host, self._broker.port)
        self._client.loop_start()

    @property
    def is_connected(self) -> bool:
        return self._client.is_connected()

    def publish_event(self, topic_prefix: str, event: QueuedEvent) -> None:
        self._remove_acknowledged_events()
        message = self._client.publish(f"{topic_prefix}/{event.event_type}", event.encode(), qos=1)
        if message.rc != MQTTErrorCode.MQTT_ERR_QUEUE_SIZE:
            self._events_by_message_id[message.mid] = event

    def list_unacknowledged_events(self) -> list[QueuedEvent]:
        self._remove_acknowledged_events()
        return list(self._events_by_message_id.values())

    def publish_retained(self, topic: str, payload: str) -> None:
        """Retain `payload`, unless it is unchanged. An empty one deletes the broker's message."""
        with self.lock:
            if self._retained_payloads.get(topic) == payload:
                return
            self._retained_payloads[topic] = payload
            if self.is_connected:  # Otherwise paho would queue it, and send it even if outdated.
                self._client.publish(topic, payload, qos=1, retain=True)

    def wait_until_retained(self, timeout_seconds: float) -> bool:
        """Return whether the broker acknowledged each retained message of a new client in time."""
        return all(
            self._acknowledgements.acquire(timeout=timeout_seconds) for _ in self._retained_payloads
        )

    def disconnect(self) -> None:
        """Stop reconnecting, and discard the queued messages."""
        self._client.on_connect = lambda client, *_: client.disconnect()
        self._client.disconnect()

    def _remove_acknowledged_events(self) -> None:
        while self._acknowledged_ids:
            self._events_by_message_id.pop(self._acknowledged_ids.popleft(), None)

    def _handle_acknowledgement(self, _: Client, __: Any, message_id: int, *___: Any) -> None:
        self._acknowledged_ids.append(message_id)
        self._acknowledgements.release()

    def _handle_connect(self, client: Client, _: Any, __: Any, reason: Any, ___: Any) -> None:
        if reason.is_failure:
            log.warning(
                "The MQTT broker %s refused the connection: %s. Check events.mqtt.",
                self._broker.host,
                reason,
            )
            return
        log.debug("Connected to the MQTT broker %s.", self._broker.host)
        with self.lock:
            for topic_filter in self._subscriptions:
                client.subscribe(topic_filter)
            self.on_connect()
            for topic, payload in self._retained_payloads.items():
                client.publish(topic, payload, qos=1, retain=True)

    def _handle_connect_failure(self, *_: Any) -> None:
        log.warning("Cannot connect to the MQTT broker %s; retrying.", self._broker.host)
