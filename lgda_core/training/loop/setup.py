"""Connect a network and a job to the trainer, and run it."""

from collections.abc import Callable
from contextlib import nullcontext

import torch

from lgda_core.models.hardware import (
    keep_freed_memory,
    limit_kernel_caches,
    one_thread,
    release_freed_memory,
)
from lgda_core.stage_reports import MemberReport
from lgda_core.training.job import FitJob
from lgda_core.training.loop.trainer import Trainer

_BYTES_FOR_THREADS = 2**25


def train_network(prepare: Callable[[FitJob], Trainer], job: FitJob) -> MemberReport:
    trainer, report = run_trainer(prepare, job)
    job.save_logits(trainer.best_network, trainer.validation_logits())
    return report


def run_trainer(prepare: Callable[[FitJob], Trainer], job: FitJob) -> tuple[Trainer, MemberReport]:
    """`prepare` builds the network, and so is called once the seed is set."""
    release_freed_memory()
    keep_freed_memory()
    limit_kernel_caches()
    with job.seeded():
        trainer = prepare(job)
        # Small steps gain nothing from threads, which on a busy machine only wait for each other.
        with one_thread() if trainer.bytes_in_step() < _BYTES_FOR_THREADS else nullcontext():
            trainer.fit(job.progress, job.deadline)
    return trainer, _report(trainer, job.device)


def _report(trainer: Trainer, device: torch.device) -> MemberReport:
    state = trainer.state
    report: MemberReport = {
        "checks": state.checks,
        "best": state.best(),
        "parameters": sum(weights.numel() for weights in trainer.best_network.parameters()),
        "tokens_per_second": state.tokens / state.seconds_in_steps,
        "device": device.type,
        "resumed_at_step": trainer.resumed_at,
    }
    if device.type == "cuda":
        report["peak_gpu_bytes"] = torch.cuda.max_memory_reserved(device)
    if trainer.is_cut_short:
        report["cut_short"] = f"stopped after {state.steps:,} steps"
    if state.diverged:
        report["warnings"] = [
            f"The loss became NaN by step {state.steps}, so training stopped with the best "
            f"weights from before. A lower {trainer.rate_setting} may do better."
        ]
    return report
