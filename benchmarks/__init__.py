"""The commands behind every figure in docs/. Run each as `python -m benchmarks.NAME`."""

import os

# Prefect and Hugging Face's client read this on import, which here can come before lgda's.
os.environ.setdefault("DO_NOT_TRACK", "true")
