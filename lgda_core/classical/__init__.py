"""Models that are fitted without gradient steps."""
