"""The messages that a recorder sends, and their wire encoding. No I/O."""
