"""The place model: decides which changes of sound are changes of place. See docs/places.md."""
