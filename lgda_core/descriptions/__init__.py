"""The words and phrases that describe each label."""
