"""Configuration, the data directory, logging, and time and text formatting."""
