"""The ZeroMQ receiver, message validation, CURVE keys, and the senders' configuration."""
