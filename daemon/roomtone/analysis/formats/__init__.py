"""Readers and writers of the annotation formats of Praat, ELAN and diarization tools."""
