"""Boundaries and arrivals on the PUB socket, a real Mosquitto and a webhook."""

import json
import queue
import socket
import threading
from contextlib import contextmanager
from copy import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import zmq

from roomtone.common.context import load_context
from roomtone.operations.edits.apply import apply_edit
from roomtone.operations.edits.dates import RedateRecording
from roomtone.operations.erase import erase_span
from roomtone.pipeline.writer import open_writer
from roomtone.publishing.publisher import EventPublisher
from roomtone.storage.timelines import QueryFilter
from tests.support.commands import find_free_port, run_roomtone, run_service_process, wait_until
from tests.support.diaries import (
    MONDAY,
    count_frames,
    make_context,
    make_features,
    make_frame_messages,
    make_upload_messages,
    store_messages,
)
from tests.support.in_process import invoke_roomtone
from tests.support.mosquitto import run_mosquitto
from tests.support.senders import open_local_sender
from tests.support.timeouts import TIMEOUT_SECONDS

FRAME_MESSAGES = make_frame_messages(make_features(("Home", 20), ("Bus", 20)))


def send_frames(data_path, frames):
    with open_local_sender(data_path) as sender:
        for frame in frames:
            sender.send([frame])
            assert sender.wait_until_delivered(TIMEOUT_SECONDS)


def test_pub_socket_publishes_each_boundary_state(data):
    with (
        run_service_process("detect"),
        zmq.Context() as context,
        context.socket(zmq.SUB) as subscriber,
    ):
        subscriber.subscribe("")
        send_frames(data, FRAME_MESSAGES[:1])
        subscriber.connect(f"ipc://{data}/run/events.sock")
        send_frames(data, FRAME_MESSAGES[1:])
        events = []
        while not any(event.get("state") == "confirmed" for event in events) or subscriber.poll(
            500
        ):
            assert subscriber.poll(1000 * TIMEOUT_SECONDS)
            topic, body = subscriber.recv_multipart()
            events.append(json.loads(body))
            assert events[-1]["event"] == topic.decode()
    states = [event["state"] for event in events if event["event"] == "boundary"]
    assert states == ["provisional", "confirmed"]
    assert [event["place"] for event in events if event["event"] == "arrival"][-1] == "place 2"


def test_webhook_sends_bearer_token_and_retries_after_http_500(data, config):
    requests = queue.SimpleQueue()
    statuses = iter([500])

    class WebhookHandler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.put((self.path, self.headers["Authorization"], body["event"]))
            self.send_response(next(statuses, 204))
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), WebhookHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/hook?a=1"
        config.write_text(f'[events]\nwebhook = "{url}"\nwebhook_token = "secret"\n')
        with run_service_process("detect"):
            send_frames(data, FRAME_MESSAGES)
            events = [requests.get(timeout=TIMEOUT_SECONDS) for _ in range(3)]
        server.shutdown()
    event_types = "arrival", "arrival", "boundary"
    assert events == [("/hook?a=1", "Bearer secret", event_type) for event_type in event_types]


def test_unresponsive_consumers_do_not_block_detection(data, config):
    with socket.create_server(("127.0.0.1", 0)) as unresponsive_server:
        host = f"127.0.0.1:{unresponsive_server.getsockname()[1]}"
        config.write_text(f'[events]\nwebhook = "http://{host}"\nmqtt = "mqtt://{host}"\n')
        with run_service_process("detect"):
            send_frames(data, FRAME_MESSAGES)
    assert count_frames(data) == 40


def test_mqtt_publishes_home_assistant_discovery_state_and_availability(data, config):
    port = find_free_port()
    config.write_text(f'[events]\nmqtt = "mqtt://127.0.0.1:{port}"\n')
    discovery = "homeassistant/sensor/roomtone_microphone/config"
    with run_service_process("detect") as detector:
        send_frames(data, FRAME_MESSAGES[:10])  # The broker is not running yet.
        with run_mosquitto(port) as payloads:
            sensor = json.loads(wait_until(lambda: payloads.get(discovery)))
            send_frames(data, FRAME_MESSAGES[10:])
            run_roomtone("name", "2", "Number 9 bus")
            wait_until(lambda: b"Number 9 bus" in payloads.get(sensor["state_topic"], b""))
            assert json.loads(payloads["roomtone/boundary"])["state"] == "confirmed"
            assert payloads[sensor["availability_topic"]] == b"online"
            detector.terminate()
            wait_until(lambda: payloads[sensor["availability_topic"]] == b"offline")


def test_forget_clears_the_retained_place_without_detect(data, config):
    port = find_free_port()
    config.write_text(f'[events]\nmqtt = "mqtt://127.0.0.1:{port}"\n')
    store_messages(data, FRAME_MESSAGES)
    with run_mosquitto(port) as payloads:
        invoke_roomtone("forget", "2026-03-02 09:15", "2026-03-02 10:00", "--yes")
        episode = json.loads(wait_until(lambda: payloads.get("roomtone/microphone/place")))
        assert episode["end"] == "2026-03-02T09:15:00+00:00"
        invoke_roomtone("forget", "2026-03-02 09:00", "2026-03-02 10:00", "--yes")
        wait_until(lambda: payloads["roomtone/microphone/place"] == b"")
        assert "roomtone/status" not in payloads


def test_forgotten_episode_is_not_sent_to_a_broker_that_returns(data, config):
    port = find_free_port()
    config.write_text(f'[events]\nmqtt = "mqtt://127.0.0.1:{port}"\n')
    with open_publisher(config, data) as (publisher, _):
        store_messages(data, FRAME_MESSAGES)
        publisher.publish_changes()
        erase_span(make_context(data), QueryFilter(MONDAY, MONDAY + 3600))
        publisher.publish_changes()
        with run_mosquitto(port) as payloads:
            wait_until(lambda: "roomtone/status" in payloads)
            store_messages(
                data,
                make_frame_messages(
                    make_features(("Park", 1)), "b", source="b", origin=MONDAY + 7200
                ),
            )
            publisher.publish_changes()
            wait_until(lambda: "roomtone/b/place" in payloads)
    assert not any(b"microphone" in payload for payload in payloads.values())


@contextmanager
def open_publisher(config, data):
    context = load_context(config, data)
    with open_writer(context) as writer, zmq.Context() as zmq_context:
        publisher = EventPublisher(context, zmq_context, writer.db, list)
        yield publisher, zmq_context
        publisher.close()
        zmq_context.destroy()


def queue_three_visits_and_forget_the_second(publisher, data):
    """Redate the second before it is forgotten, so that its queued event has another time."""
    for index, place in enumerate(("Home", "Bus", "Park")):
        features = make_features((place, 5))
        store_messages(data, make_upload_messages(features, place.lower(), MONDAY + 3600 * index))
        publisher.publish_changes()
    apply_edit(make_context(data), RedateRecording("bus", MONDAY - 7200))
    erase_span(make_context(data), QueryFilter(MONDAY - 7200, MONDAY - 3600))
    publisher.publish_changes()


def test_forget_keeps_queued_webhook_events_outside_the_span(data, config):
    files = []

    class WebhookHandler(BaseHTTPRequestHandler):
        def do_POST(self):
            files.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["file"])
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), WebhookHandler) as server:
        config.write_text(f'[events]\nwebhook = "http://127.0.0.1:{server.server_port}"\n')
        with open_publisher(config, data) as (publisher, _):
            queue_three_visits_and_forget_the_second(publisher, data)
            server.timeout = TIMEOUT_SECONDS
            for _ in range(2):
                server.handle_request()
    assert files == ["/uploads/home.wav", "/uploads/park.wav"]


def test_forget_keeps_queued_mqtt_events_outside_the_span(data, config):
    port = find_free_port()
    config.write_text(f'[events]\nmqtt = "mqtt://127.0.0.1:{port}"\n')
    with open_publisher(config, data) as (publisher, _):
        queue_three_visits_and_forget_the_second(publisher, data)
        queued = publisher._mqtt.client.list_unacknowledged_events()
        assert [event.fields["file"] for event in queued] == [
            "/uploads/home.wav",
            "/uploads/park.wav",
        ]
        with run_mosquitto(port):
            wait_until(lambda: not publisher._mqtt.client.list_unacknowledged_events())


def test_conversation_event_is_published_when_found_and_when_it_grows(data, config):
    frames = make_frame_messages(make_features(("Home", 4)))
    masks = 0, 2**60 - 2**30, 2**20 - 1, 0  # Speech from 09:01:30 to 09:02:20.
    with open_publisher(config, data) as (publisher, zmq_context):
        subscriber = zmq_context.socket(zmq.SUB)
        subscriber.subscribe("conversation")
        subscriber.connect(f"ipc://{data}/run/events.sock")
        subscriber.poll(300)  # A subscription takes effect asynchronously.
        for frame, mask in zip(frames, masks, strict=True):
            store_messages(data, [replace(frame, speech_mask=mask)])
            publisher.publish_changes()
        events = []
        while subscriber.poll(300):
            events.append(json.loads(subscriber.recv_multipart()[1]))
    start = "2026-03-02T09:01:30+00:00"
    assert [(e["event"], e["id"], e["start"], e["speech_seconds"], e["place"]) for e in events] == [
        ("conversation", 1, start, seconds, "place 1") for seconds in (30, 50)
    ]
