"""Audio file decoding and resampling to 16 kHz mono."""
