"""Decoders that convert an open audio file to blocks of samples."""
