"""The sending end of the ZeroMQ link: an on-disk spool and acknowledged delivery."""
