"""Derives boundaries, episodes and places from the stored frames. Start at `pipeline.py`."""
