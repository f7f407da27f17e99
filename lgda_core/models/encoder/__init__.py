"""A pretrained transformer: loading it, running it in 8 bits, and the heads on top of it."""
