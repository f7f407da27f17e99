"""The HTTP server of one model."""
