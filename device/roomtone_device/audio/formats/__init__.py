"""Parsers for the container structures that FFmpeg does not expose."""
