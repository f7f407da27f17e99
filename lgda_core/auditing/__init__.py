"""Checks of the data itself: doubtful labels, leaks, near-duplicates and drift."""
