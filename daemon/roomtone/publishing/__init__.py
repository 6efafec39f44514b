"""Event publishing over ZeroMQ PUB, MQTT and webhooks."""

MAX_QUEUED_EVENTS = 1000
"""The number of events buffered for an unreachable MQTT broker or webhook."""
