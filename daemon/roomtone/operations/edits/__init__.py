"""The user's edits. `apply.py` runs one; the other modules define them, by subject."""
