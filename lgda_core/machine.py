"""This process's usable cores and peak memory, without importing torch."""

import os
import resource
import shutil
import sys
from pathlib import Path


def usable_cores(quota_file: Path = Path("/sys/fs/cgroup/cpu.max")) -> int:
    """The cores that this process may run on, or fewer if its container has a quota."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    quota, period = quota_file.read_text().split() if quota_file.exists() else ("max", "")
    return cores if quota == "max" else max(1, min(cores, int(quota) // int(period)))


def peak_memory_mb() -> float:
    # Linux counts the peak in kilobytes, and macOS in bytes.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def has_gpu(device: str) -> bool:
    if device != "auto":
        return device.startswith("cuda")
    if not shutil.which("nvidia-smi"):
        return False
    import torch  # It would double a cached run's time.

    return torch.cuda.is_available()
