"""The parts of fitting an encoder: choosing it, tuning it, its heads and self-training."""
