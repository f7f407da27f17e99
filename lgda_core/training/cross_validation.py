"""Fit a member with each fold held out, and then on every row."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from safetensors.numpy import load_file, save

from lgda_core.progress import Check
from lgda_core.stage_reports import MemberReport
from lgda_core.training.job import FitJob


def fit_with_folds(fit: Callable[[FitJob], MemberReport], job: FitJob) -> MemberReport:
    """Leave the final weights in `job.out`, and each row's logits from the fit that held it out.

    Only the first fold chooses by its held-out rows, as when to stop training.
    """
    data = job.data
    if not data.fold_count:
        return fit(job)
    held_out: dict[str, np.ndarray] = {}
    first_fold, cut_short = None, ""
    for fold in range(data.fold_count):
        report = fit(_job_for(job, fold, first_fold))
        first_fold, cut_short = first_fold or report, report.get("cut_short", cut_short)
        for name, values in load_file(job.out.validation_logits).items():
            of_all = np.empty((len(data.folds), *values.shape[1:]), dtype=values.dtype)
            held_out.setdefault(name, of_all)[data.folds == fold] = values
    report = fit(_job_for(job, None, first_fold))
    job.out.validation_logits.write_bytes(save(held_out))
    if first_fold and "checks" in first_fold:  # Only its curves are of rows that were held out.
        report["checks"], report["best"] = first_fold["checks"], first_fold["best"]
    if cut_short:
        report.setdefault("cut_short", cut_short)
    return report


def _job_for(job: FitJob, fold: int | None, first_fold: MemberReport | None) -> FitJob:
    fits = job.data.fold_count + 1
    fits_done = fits - 1 if fold is None else fold
    scratch = job.scratch / f"fit-{fits_done}"
    scratch.mkdir(exist_ok=True)
    part = "final fit" if fold is None else f"fold {fold + 1} of {job.data.fold_count}"

    def progress(done: int, total: int, note: str, check: Check | None = None) -> None:
        of_first_fold = check if fold == 0 else None
        note = f"{part}, {note}" if note else part
        job.progress(1000 * fits_done + 1000 * done // total, 1000 * fits, note, of_first_fold)

    own = replace(job, data=replace(job.data, fold=fold), scratch=scratch, first_fold=first_fold)
    # The final fit has the most rows, and so gets two shares.
    shares = 1 if fold is None else fits - fits_done + 1
    return replace(own, progress=progress, deadline=job.deadline.share(1 / shares))
