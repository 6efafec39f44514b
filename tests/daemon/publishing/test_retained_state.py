"""The Home Assistant device, on a real Mosquitto."""

import json
import time
from contextlib import ExitStack, contextmanager

import pytest
import zmq
from jinja2 import Template
from paho.mqtt.publish import single

from roomtone.common.context import load_context
from roomtone.pipeline.writer import open_writer
from roomtone.publishing import retained_state
from roomtone.publishing.publisher import EventPublisher
from roomtone_device.capture.state import CaptureState, save_state
from tests.support.commands import find_free_port, run_service_process, wait_until
from tests.support.diaries import make_features, make_frame_messages, store_messages
from tests.support.in_process import invoke_roomtone
from tests.support.mosquitto import run_mosquitto

PLACE = "homeassistant/sensor/roomtone_microphone/config"
LAST_FRAME = "homeassistant/sensor/roomtone_microphone/last_frame/config"
HEALTH = "homeassistant/binary_sensor/roomtone/health/config"
PAUSE = "homeassistant/switch/roomtone/pause/config"


class HomeAssistant:
    """Renders the discovered entities' templates, and drives the publisher while it waits."""

    def __init__(self, port, payloads):
        self.port, self.payloads, self.publisher = port, payloads, None

    @contextmanager
    def run_publisher(self, config, data):
        context = load_context(config, data)
        with open_writer(context) as writer, ExitStack() as stack:
            stack.callback((zmq_context := zmq.Context()).destroy)
            self.publisher = EventPublisher(context, zmq_context, writer.db, list)
            stack.callback(self.publisher._mqtt.client.disconnect)
            self.wait_until(lambda: self.payloads.get("roomtone/status") == b"online")
            yield
            self.publisher.close()
            wait_until(lambda: self.payloads["roomtone/status"] == b"offline")
        self.publisher = None

    def wait_until(self, condition):
        def publish_and_check():
            if self.publisher:
                self.publisher.publish_changes()
            return condition()

        return wait_until(publish_and_check, interval_seconds=0.01)

    def load_json(self, topic):
        return json.loads(self.wait_until(lambda: self.payloads.get(topic)))

    def wait_for_state(self, entity_topic, expected):
        entity = self.load_json(entity_topic)
        render = Template(entity["value_template"]).render
        self.wait_until(
            lambda: render(value_json=self.load_json(entity["state_topic"])) == expected
        )

    def render_command(self, value):
        entity = self.load_json(PAUSE)
        this = {"attributes": self.load_json(entity["json_attributes_topic"])}
        return Template(entity["command_template"]).render(value=value, this=this)

    def send_command(self, payload, retain=False):
        single("roomtone/pause/set", payload, 1, retain, "127.0.0.1", self.port)

    def list_topics(self, text):
        return sorted(
            topic for topic, body in self.payloads.copy().items() if text in topic and body
        )


@pytest.fixture
def home(data, config, monkeypatch):
    monkeypatch.setattr(retained_state, "_REFRESH_INTERVAL_SECONDS", 0)
    port = find_free_port()
    config.write_text(f'[events]\nmqtt = "mqtt://127.0.0.1:{port}"\n')
    store_messages(data, make_frame_messages(make_features(("Home", 10))))
    save_state(data / "capture.json", CaptureState())
    with run_mosquitto(port) as payloads:
        yield HomeAssistant(port, payloads)


@pytest.fixture
def resume_permission(home, config):
    config.write_text(config.read_text() + "mqtt_allow_resume = true\n")


def test_detect_publishes_one_device_with_four_entities(home):
    with run_service_process("detect"):
        entities = [home.load_json(topic) for topic in (PLACE, LAST_FRAME, HEALTH, PAUSE)]
        expected_device = {"identifiers": ["roomtone_microphone"], "name": "roomtone microphone"}
        assert [entity["device"] for entity in entities] == [expected_device] * 4
        assert entities[0]["unique_id"] == "roomtone_microphone"  # As in version 0.1.0.
        home.wait_for_state(LAST_FRAME, "2026-03-02T09:10:00+00:00")
        home.wait_for_state(HEALTH, "ON")
        assert "capture service is not running" in home.load_json("roomtone/health")["problems"][0]
        home.send_command(home.render_command("ON"))
        home.wait_for_state(PAUSE, "ON")


def test_place_becomes_unknown_when_its_last_frame_is_old(home, config, data, monkeypatch):
    with home.run_publisher(config, data):
        home.wait_for_state(PLACE, "None")
        monkeypatch.setattr(retained_state, "get_current_time", lambda _: now)
        now = time.time()
        store_messages(data, make_frame_messages(make_features(("Home", 10)), "b", now - 600))
        home.wait_for_state(PLACE, "place 1")
        home.wait_for_state(HEALTH, "OFF")
        now += 361
        home.wait_for_state(PLACE, "None")
        assert home.load_json("roomtone/microphone/place")["place"] == "place 1"


def test_recorder_without_a_microphone_has_no_pause_switch(home, config, data):
    with home.run_publisher(config, data):
        home.load_json(PAUSE)
        invoke_roomtone("status", "--dismiss")
        home.wait_until(lambda: not home.payloads[PAUSE])
        assert home.load_json(HEALTH)["device"]["name"] == "roomtone"


def test_broker_cannot_resume_by_default(home, config, data, caplog):
    with home.run_publisher(config, data):
        home.send_command("ON")
        home.wait_for_state(PAUSE, "ON")
        for command in ("OFF None", "OFF null", home.render_command("OFF")):
            home.send_command(command)
        home.wait_until(lambda: caplog.text.count("mqtt_allow_resume") == 3)
    assert (data / "paused").exists()


def test_resume_command_works_once_and_for_its_own_pause(
    home, resume_permission, config, data, caplog
):
    with home.run_publisher(config, data):
        invoke_roomtone("pause")
        home.wait_for_state(PAUSE, "ON")
        home.send_command(used_command := home.render_command("OFF"))
        home.wait_for_state(PAUSE, "OFF")
        assert not (data / "paused").exists()

        invoke_roomtone("pause")
        home.wait_for_state(PAUSE, "ON")
        delayed_command = home.render_command("OFF")
        invoke_roomtone("pause", "2h")
        commands = used_command, delayed_command, "OFF", "off", b"\xff", "OFF é"
        for command in commands:
            home.send_command(command)
        wait_until(lambda: caplog.text.count("Ignored a command") == len(commands))
        assert (data / "paused").exists()


def test_command_from_before_a_connection_does_not_resume(
    home, resume_permission, config, data, caplog
):
    invoke_roomtone("pause")
    with home.run_publisher(config, data):
        home.wait_for_state(PAUSE, "ON")
        command = home.render_command("OFF")
    home.send_command(command, retain=True)
    with home.run_publisher(config, data):
        home.wait_until(lambda: "it is retained" in caplog.text)
        home.send_command(command)  # As a bridge forwards it, without the retain flag.
        home.wait_until(lambda: "expected ON" in caplog.text)
    assert (data / "paused").exists()


def test_topics_of_renamed_merged_and_removed_sources_are_deleted(home, config, data):
    frames = make_frame_messages(make_features(("Bus", 5)), "b", 1_772_500_000, "belt")
    store_messages(data, frames)
    with home.run_publisher(config, data):
        home.wait_until(lambda: len(home.list_topics("belt")) == 3)
        invoke_roomtone("source", "rename", "belt", "hat")
        home.wait_until(lambda: len(home.list_topics("hat")) == 3 and not home.list_topics("belt"))
        invoke_roomtone("undo")
        home.wait_until(lambda: len(home.list_topics("belt")) == 3 and not home.list_topics("hat"))
        invoke_roomtone("source", "rename", "belt", "microphone")
        home.wait_until(lambda: not home.list_topics("belt"))
        invoke_roomtone("source", "remove", "microphone")
        home.wait_until(lambda: not home.list_topics("microphone"))


def test_source_that_was_renamed_without_detect_is_deleted_on_connection(home, config, data):
    with home.run_publisher(config, data):
        home.wait_until(lambda: len(home.list_topics("microphone")) == 3)
    invoke_roomtone("source", "rename", "microphone", "chapéu/+")
    with home.run_publisher(config, data):
        home.wait_until(lambda: not home.list_topics("microphone"))
        assert home.load_json(PAUSE)["device"]["name"] == "roomtone chapéu/+"
    invoke_roomtone("undo")
    with home.run_publisher(config, data):
        home.wait_until(lambda: not home.list_topics("chap"))
        assert len(home.list_topics("microphone")) == 3
