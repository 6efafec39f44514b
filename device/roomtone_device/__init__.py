"""Audio capture, file ingestion, feature extraction and the sending end of the transport."""
