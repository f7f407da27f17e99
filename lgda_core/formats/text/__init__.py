"""Text formats: CSV, JSON and fastText."""
