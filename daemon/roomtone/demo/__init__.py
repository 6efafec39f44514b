"""Synthetic days of audio, and the demo that sends them through the pipeline."""
