"""Feature extraction: 16 kHz samples to one frame a minute. No I/O."""
