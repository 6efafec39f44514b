"""The MQTT topics, and the discovery messages that describe them to Home Assistant."""

import json
import re
import zlib
from dataclasses import dataclass
from typing import Any

type Messages = dict[str, str]
"""Retained payloads by topic. An empty payload deletes the message."""


def make_slug(text: str) -> str:
    """Restrict `text` to characters valid in topics and IDs, adding a CRC to avoid collisions."""
    slug = re.sub(r"[^A-Za-z0-9_-]", "_", text)
    return slug if slug == text else f"{slug}_{zlib.crc32(text.encode()):08x}"


@dataclass(frozen=True)
class Topics:
    prefix: str

    @property
    def status(self) -> str:
        return f"{self.prefix}/status"

    @property
    def health(self) -> str:
        return f"{self.prefix}/health"

    @property
    def pause(self) -> str:
        return f"{self.prefix}/pause"

    @property
    def pause_command(self) -> str:
        return f"{self.pause}/set"

    def get_place_topic(self, source_slug: str) -> str:
        return f"{self.prefix}/{source_slug}/place"

    def build_source_messages(self, source: str, episode: dict[str, Any] | None) -> Messages:
        """Return the sensors of `source` and their state, or their deletion if it has none."""
        source_slug = make_slug(source)
        device_id, state_topic = self._get_device_id(source_slug), self.get_place_topic(source_slug)
        place = {
            "name": "Place",
            "unique_id": device_id,
            "icon": "mdi:map-marker",
            "value_template": "{{ value_json.place if value_json.current else None }}",
            "json_attributes_topic": state_topic,
        }
        last_frame = {
            "name": "Last frame",
            "unique_id": f"{device_id}.last_frame",
            "device_class": "timestamp",
            "value_template": "{{ value_json.end }}",
        }
        # The sensors come first, so that Home Assistant never parses a deleted state.
        messages = {
            f"homeassistant/sensor/{path}/config": self._encode_entity(entity, state_topic, source)
            for path, entity in ((device_id, place), (f"{device_id}/last_frame", last_frame))
        } | {state_topic: json.dumps(episode)}
        return messages if episode else dict.fromkeys(messages, "")

    def build_recorder_entities(self, source: str | None) -> Messages:
        """Return the health sensor and pause switch. `source` is None without a microphone."""
        recorder_id = make_slug(self.prefix)
        health = {
            "name": "Health",
            "unique_id": f"{recorder_id}.health",
            "device_class": "problem",
            "value_template": "{{ 'OFF' if value_json.ok else 'ON' }}",
            "json_attributes_topic": self.health,
        }
        pause = {
            "name": "Pause",
            "unique_id": f"{recorder_id}.pause",
            "icon": "mdi:microphone-off",
            "value_template": "{{ 'ON' if value_json.paused else 'OFF' }}",
            "json_attributes_topic": self.pause,
            "command_topic": self.pause_command,
            "command_template": "{{ value }} {{ this.attributes.resume_token or '' }}",
        }
        return {
            f"homeassistant/binary_sensor/{recorder_id}/health/config": self._encode_entity(
                health, self.health, source
            ),
            f"homeassistant/switch/{recorder_id}/pause/config": (
                self._encode_entity(pause, self.pause, source) if source else ""
            ),
        }

    def _get_device_id(self, source_slug: str) -> str:
        return make_slug(f"{self.prefix}_{source_slug}")

    def _encode_entity(self, entity: dict[str, str], state_topic: str, source: str | None) -> str:
        device_id = self._get_device_id(make_slug(source)) if source else make_slug(self.prefix)
        device = {"identifiers": [device_id], "name": f"roomtone {source or ''}".strip()}
        topics = {"state_topic": state_topic, "availability_topic": self.status}
        return json.dumps(entity | topics | {"device": device})
