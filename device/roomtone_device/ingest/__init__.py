"""File ingestion: scanning directories, identifying files and decoding them to frames."""
