"""The use cases that the CLI and the web UI share."""
