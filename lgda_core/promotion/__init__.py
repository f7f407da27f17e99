"""Whether a new model should replace the one in service."""
