"""Connect a network and a job to the trainer, and run it."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import torch

from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.models.hardware import (
    keep_freed_memory,
    limit_kernel_caches,
    one_thread,
    release_freed_memory,
)
from lgda_core.models.names import is_calibrated
from lgda_core.models.networks.base import Network
from lgda_core.settings.schema import TrainSettings
from lgda_core.stage_reports import MemberReport
from lgda_core.training.job import FitJob
from lgda_core.training.loop.batches import Targets
from lgda_core.training.loop.distributed import copy_from_leader
from lgda_core.training.loop.trainer import Trainer
from lgda_core.training.loop.validator import Validator

_CHECKPOINT = "checkpoint.safetensors"
_BYTES_FOR_THREADS = 2**25


def train_network(prepare: Callable[[FitJob], Trainer], job: FitJob) -> MemberReport:
    """`prepare` builds the network, and so is called once the seed is set."""
    release_freed_memory()
    keep_freed_memory()
    limit_kernel_caches()
    if job.is_distributed:
        copy_from_leader(job.scratch / _CHECKPOINT)
    with job.seeded():
        trainer = prepare(job)
        if job.is_distributed:
            trainer.distribute()
        # Small steps gain nothing from threads, which on a busy machine only wait for each other.
        with one_thread() if trainer.bytes_in_step() < _BYTES_FOR_THREADS else nullcontext():
            trainer.fit(job.progress, job.deadline)
        job.save_logits(trainer.best_network, trainer.validation_logits())
    return _report(trainer, job.device)


def make_trainer(
    network: Network,
    train: EncodedTexts,
    validation: EncodedTexts,
    settings: TrainSettings,
    job: FitJob,
    before_validation: Callable[[Network], None] | None = None,
    summaries: EncodedTexts | None = None,
    rows: np.ndarray | None = None,
) -> Trainer:
    """With `rows`, it trains on only these of the training rows."""
    data, calibrated = job.data, is_calibrated(job.data.settings.model.name)
    tuned = calibrated or settings.decision == "tuned"
    validator = Validator(
        validation,
        job.holdout(),
        calibrated=calibrated,
        tuned=tuned,
        beforehand=before_validation,
        baseline=job.baseline_logits if job.baseline and not job.first_fold else None,
    )
    labelling = data.train.labels
    if rows is not None:
        train, labelling = train.take(rows), [labelling[row] for row in rows.tolist()]
        summaries = summaries and summaries.take(rows)
    targets = Targets(labelling, list(data.label_counts), job.device, summaries)
    checkpoint = job.scratch / _CHECKPOINT
    if job.first_fold:
        settings = replace(settings, epochs=math.ceil(job.first_fold["best"]["epoch"]))
    return Trainer(
        network, train, targets, validator, settings, checkpoint, calibrated, bool(job.first_fold)
    )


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
