"""Finding the columns of texts, labels and splits."""
