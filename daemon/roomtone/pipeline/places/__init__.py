"""Keeps the place model's results stored, and recomputes only those that a change can affect."""
