"""Readers of tracks and calendars. They turn bytes into stays, and use no database."""
