"""Start times from file names, tags and the system clock's readings. No I/O."""
