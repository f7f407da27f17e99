"""Scores a network on the validation rows, for early stopping."""

import math
import sys
from collections.abc import Callable

import numpy as np

from lgda_core.calibration.blending import fit_blend, log_loss
from lgda_core.calibration.candidates import fit_as_trained, fit_calibrated
from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.models.names import is_calibrated
from lgda_core.models.networks.base import Network
from lgda_core.settings.objectives import RANKING_METRICS
from lgda_core.training.job import FitJob


class Validator:
    def __init__(
        self, texts: EncodedTexts, job: FitJob, prepare: Callable[[Network], None] | None
    ) -> None:
        """A network is scored as it will be used: calibrated or not, with a tuned rule or not."""
        self.texts = texts
        self.latest_logits: np.ndarray | None = None
        self.is_calibrated = is_calibrated(job.data.settings.model.name)
        self._prepare = prepare
        self._holdout = job.holdout()
        # Only the first fold decides whether the network adds to the other members.
        self._rivals = job.rival_logits if job.rivals and not job.first_fold else None
        self._fit = fit_calibrated if self.is_calibrated else fit_as_trained
        is_tuned = self.is_calibrated or job.data.settings.train.decision == "tuned"
        # No threshold changes a ranking.
        self._tuned = is_tuned and self._holdout.objective not in RANKING_METRICS

    def __call__(self, network: Network, *, with_gain: bool = False) -> dict[str, float]:
        """Give the mean `loss`, and the objective as a `score` that is better when higher.

        `gain` is the share of the other members' loss that a blend with the network removes.
        """
        if self._prepare:
            self._prepare(network)
        self.latest_logits = network.score_texts(self.texts)
        logits = self.latest_logits[self._holdout.usable]
        if not np.isfinite(logits).all():
            return {"loss": math.nan, "score": math.nan}
        candidate = self._fit({"member": logits}, self._holdout, tuned=self._tuned)
        figures = {"loss": candidate.loss, "score": candidate.score}
        if with_gain and self._rivals:
            alone = {name: own[self._holdout.usable] for name, own in self._rivals().items()}
            figures["gain"] = 1 - self._loss(alone | {"member": logits}) / self._loss(alone)
        return figures

    def _loss(self, logits: dict[str, np.ndarray]) -> float:
        truth, task = self._holdout.truth, self._holdout.task
        loss = log_loss(fit_blend(logits, truth, task).logits(logits), truth, task)
        return max(loss, sys.float_info.min)
