"""A real MQTT broker on the loopback interface."""

import subprocess
from contextlib import contextmanager

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.support.commands import start_process, wait_until
from tests.support.tools import require_tool


@contextmanager
def run_mosquitto(port):
    """Run a broker on `port`, and yield a dictionary of the latest payload of each topic."""
    command = [require_tool("mosquitto"), "-p", port]
    payloads, subscriptions = {}, []
    client = Client(CallbackAPIVersion.VERSION2)
    client.reconnect_delay_set(0.05, 0.05)
    client.on_connect = lambda *_: client.subscribe("#")
    client.on_subscribe = lambda *details: subscriptions.append(details)
    client.on_message = lambda _, __, message: payloads.update({message.topic: message.payload})
    with start_process(command, stderr=subprocess.DEVNULL) as broker:
        client.connect_async("127.0.0.1", port)
        client.loop_start()
        try:
            wait_until(lambda: subscriptions)
            yield payloads
        finally:
            client.disconnect()
            broker.terminate()
            client.loop_stop()
