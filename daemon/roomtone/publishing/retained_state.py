"""Keeps the broker's retained messages equal to the diary and to the recorder's state."""

import json
import math
import sqlite3
import time
from collections.abc import Callable, Iterable

from paho.mqtt.client import MQTTMessage

from roomtone.common.context import AppContext
from roomtone.common.recorder_time import get_current_time
from roomtone.publishing.discovery import Messages, Topics, make_slug
from roomtone.publishing.mqtt import MqttClient
from roomtone.publishing.pause_switch import PauseSwitch
from roomtone.storage.forgotten import list_sources_with_erasures
from roomtone.storage.queries import list_episodes
from roomtone.storage.sources import get_present_name, get_source_renames, list_sources
from roomtone.storage.timelines import QueryFilter
from roomtone_device.capture import state

# A live episode continues across a gap of five minutes, and the next frame takes one more.
_MAX_PLACE_AGE_SECONDS = 6 * 60
_REFRESH_INTERVAL_SECONDS = 15
_BROKER_TIMEOUT_SECONDS = 3


class RetainedState:
    """The connection of `detect` to the broker. `list_problems` returns those of `status`."""

    def __init__(
        self, context: AppContext, db: sqlite3.Connection, list_problems: Callable[[], list[str]]
    ) -> None:
        self._context, self._db, self._list_problems = context, db, list_problems
        settings = context.config.events
        self.client, self._topics = MqttClient(settings.mqtt), Topics(settings.mqtt_topic)
        self._sources: set[str] = set()
        self._refresh_deadline = -math.inf
        self._pause_switch = PauseSwitch(
            self.client,
            self._topics,
            context.data_directory.pause_path,
            allows_resume=settings.mqtt_allow_resume,
        )
        self.client.subscribe(self._topics.get_place_topic("+"), self._delete_if_orphaned)
        self.publish_places(list_sources_with_erasures(db))
        self.publish_periodic_state()
        self.client.set_last_will(self._topics.status, "offline")
        self.client.publish_retained(self._topics.status, "online")
        self.client.connect()

    def publish_periodic_state(self) -> None:
        """Publish what changes without an event: the pause, the health and the places' age."""
        self._pause_switch.publish_state()
        if time.monotonic() < self._refresh_deadline:
            return
        self._refresh_deadline = time.monotonic() + _REFRESH_INTERVAL_SECONDS
        self.publish_places(self._sources)
        problems = self._list_problems()
        messages = self._topics.build_recorder_entities(self._find_microphone_source())
        messages[self._topics.health] = json.dumps({"ok": not problems, "problems": problems})
        _publish_messages(self.client, messages)

    def publish_places(self, changed_sources: Iterable[str]) -> None:
        """Publish `changed_sources`, and each source that has appeared or disappeared."""
        previous_sources, self._sources = self._sources, set(list_sources(self._db))
        sources = {*changed_sources, *(previous_sources ^ self._sources)}
        _publish_messages(self.client, _build_place_messages(self._context, self._db, sources))

    def close(self) -> None:
        """Publish "offline" without waiting. If it is not sent, the broker sends the last will."""
        self.client.publish_retained(self._topics.status, "offline")

    def _find_microphone_source(self) -> str | None:
        capture = state.load_state(self._context.data_directory.capture_state_path)
        if not state.is_microphone_in_use(capture):
            return None
        return get_present_name(self._db, self._context.config.microphone.source)

    def _delete_if_orphaned(self, message: MQTTMessage) -> None:
        """Delete a source that was renamed or removed while this client was not connected."""
        slug = message.topic.split("/")[-2]
        if message.retain and slug not in map(make_slug, self._sources):
            _publish_messages(self.client, self._topics.build_source_messages(slug, None))


def replace_places(context: AppContext, db: sqlite3.Connection) -> bool:
    """Publish every source's place on a new connection. Return False if the broker is down."""
    client = MqttClient(context.config.events.mqtt)
    sources = {*list_sources(db), *list_sources_with_erasures(db), *get_source_renames(db)}
    _publish_messages(client, _build_place_messages(context, db, sources))
    client.connect()
    is_acknowledged = client.wait_until_retained(_BROKER_TIMEOUT_SECONDS)
    client.disconnect()
    return is_acknowledged


def _build_place_messages(
    context: AppContext, db: sqlite3.Connection, sources: set[str]
) -> Messages:
    """Return the latest episode of each of `sources`, or a deletion for one that has none."""
    topics, now = Topics(context.config.events.mqtt_topic), get_current_time(context)
    messages: Messages = {}
    for source in sorted(sources):
        fields = None
        for episode in list_episodes(db, QueryFilter(0, source=source), limit=1):
            is_current = abs(now - episode.end) <= _MAX_PLACE_AGE_SECONDS
            fields = episode.to_dict(context.timezone) | {"current": is_current}
        messages |= topics.build_source_messages(source, fields)
    return messages


def _publish_messages(client: MqttClient, messages: Messages) -> None:
    for topic, payload in messages.items():
        client.publish_retained(topic, payload)
