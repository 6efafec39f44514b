"""Pausing and resuming the microphone over MQTT.

To resume, a command must quote the token of the current pause, which is valid once and on one
connection. So a command that a broker or a bridge stored, delayed or repeated has no effect.
"""

import json
import logging
import secrets
from contextlib import suppress
from pathlib import Path

from paho.mqtt.client import MQTTMessage

from roomtone.publishing.discovery import Topics
from roomtone.publishing.mqtt import MqttClient
from roomtone_device.capture import pause

log = logging.getLogger(__name__)


class PauseSwitch:
    def __init__(
        self, client: MqttClient, topics: Topics, pause_path: Path, *, allows_resume: bool
    ) -> None:
        self._client, self._topics = client, topics
        self._pause_path, self._allows_resume = pause_path, allows_resume
        self._pause_version: tuple[int, int] | None = None
        self._token: str | None = None
        client.subscribe(topics.pause_command, self._handle_command)
        client.on_connect = self._renew_token

    def publish_state(self) -> None:
        """Publish whether capture is paused, with a new token if the pause is a new one."""
        with self._client.lock:
            version = self._get_pause_version()
            if version != self._pause_version:
                self._pause_version = version
                self._token = secrets.token_hex(8) if version and self._allows_resume else None
            state = {"paused": version is not None, "resume_token": self._token}
            self._client.publish_retained(self._topics.pause, json.dumps(state))

    def _renew_token(self) -> None:
        self._pause_version = self._token = None
        self.publish_state()

    def _get_pause_version(self) -> tuple[int, int] | None:
        """Return the pause file's inode and modification time, or None if not paused."""
        with suppress(OSError):  # An exception would end paho's thread.
            if pause.get_pause_end(self._pause_path) is not None:
                metadata = self._pause_path.stat()
                return metadata.st_ino, metadata.st_mtime_ns
        return None

    def _handle_command(self, message: MQTTMessage) -> None:
        if not message.payload:  # The deletion of a retained command.
            return
        self.publish_state()  # A pause that began since the last call invalidates the token.
        try:
            self._execute_command(message)
        except (OSError, ValueError) as error:
            log.warning("Ignored a command on %s: %s.", message.topic, error)
        self.publish_state()

    def _execute_command(self, message: MQTTMessage) -> None:
        if message.retain:
            raise ValueError("it is retained. Publish it without the retain flag")
        match message.payload.decode().split():
            case ["ON", *_]:
                pause.start_pause(self._pause_path)
                log.info("Paused over MQTT.")
            case ["OFF", *_] if not self._allows_resume:
                raise ValueError("resuming needs events.mqtt_allow_resume = true")
            case ["OFF", token] if token == self._token:
                pause.end_pause(self._pause_path)
                log.info("Resumed over MQTT.")
            case _:
                raise ValueError(f"expected ON, or OFF and the token in {self._topics.pause}")
