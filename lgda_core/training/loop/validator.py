"""Scores a network on the validation rows, for early stopping."""

import math
import sys
from collections.abc import Callable

import numpy as np

from lgda_core.calibration.blending import fit_blend, log_loss
from lgda_core.calibration.candidates import fit_as_trained, fit_calibrated
from lgda_core.calibration.holdout import Holdout
from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.models.networks.base import Network
from lgda_core.settings.objectives import RANKING_METRICS


class Validator:
    def __init__(
        self,
        texts: EncodedTexts,
        holdout: Holdout,
        *,
        calibrated: bool,
        tuned: bool,
        beforehand: Callable[[Network], None] | None = None,
        baseline: Callable[[], np.ndarray] | None = None,
    ) -> None:
        """A network is scored as it will be used: calibrated or not, with a tuned rule or not."""
        self.texts = texts
        self.latest_logits: np.ndarray | None = None
        self._beforehand = beforehand
        self._holdout = holdout
        self._baseline = baseline
        self._fit = fit_calibrated if calibrated else fit_as_trained
        # No threshold changes a ranking.
        self._tuned = tuned and holdout.objective not in RANKING_METRICS

    def __call__(self, network: Network, *, with_gain: bool = False) -> dict[str, float]:
        """Give the mean `loss`, and the objective as a `score` that is better when higher.

        With a baseline, `gain` is the share of its loss that a blend with the network removes.
        """
        if self._beforehand:
            self._beforehand(network)
        self.latest_logits = network.score_texts(self.texts)
        logits = self.latest_logits[self._holdout.usable]
        if not np.isfinite(logits).all():
            return {"loss": math.nan, "score": math.nan}
        candidate = self._fit({"member": logits}, self._holdout, tuned=self._tuned)
        figures = {"loss": candidate.loss, "score": candidate.score}
        if with_gain and self._baseline:
            alone = {"baseline": self._baseline()[self._holdout.usable]}
            figures["gain"] = 1 - self._loss(alone | {"member": logits}) / self._loss(alone)
        return figures

    def _loss(self, logits: dict[str, np.ndarray]) -> float:
        truth, task = self._holdout.truth, self._holdout.task
        loss = log_loss(fit_blend(logits, truth, task).logits(logits), truth, task)
        return max(loss, sys.float_info.min)
