"""Live capture: the input stream, pauses, capture state and the audio archive."""
