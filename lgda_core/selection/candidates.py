"""A candidate is some parts with the blend and the decision rule that make them a model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from lgda_core.prediction.blend import Blend
from lgda_core.prediction.decision import Decision, Thresholds, plain_decision
from lgda_core.selection.calibration import calibrate_scores, fit_blend, log_loss
from lgda_core.selection.judge import Judge
from lgda_core.selection.rules import derive_rule, tune_offsets, tune_thresholds


@dataclass(frozen=True)
class Candidate:
    blend: Blend
    decision: Decision
    # These three are on the usable validation rows.
    probabilities: np.ndarray
    loss: float
    score: float

    @property
    def parts(self) -> list[str]:
        return list(self.blend.weights)


def fit_calibrated(logits: Mapping[str, np.ndarray], judge: Judge, *, tuned: bool) -> Candidate:
    """Probabilities that mean what they say, and a rule apart from them that serves the aim."""
    blend = fit_blend(logits, judge.truth, judge.task)
    probabilities = blend.probabilities(logits, judge.task)
    decision = plain_decision(judge.task, len(blend.offsets))
    if tuned and judge.task == "single":
        decision = derive_rule(probabilities, judge)
    elif tuned:
        decision = tune_thresholds(probabilities, judge.truth, judge.aim)
    if judge.task == "multi":
        decision = _calibrate_sets(decision, probabilities, judge)
    loss = log_loss(blend.logits(logits), judge.truth, judge.task)
    return Candidate(blend, decision, probabilities, loss, judge.score(decision, probabilities))


def fit_as_trained(logits: Mapping[str, np.ndarray], judge: Judge, *, tuned: bool) -> Candidate:
    """A named network's own probabilities. With one label, tuning shifts them."""
    ((part, own),) = logits.items()
    blend = Blend({part: 1.0}, [0.0] * own.shape[1])
    if tuned and judge.task == "single":
        blend = replace(blend, offsets=tune_offsets(own, judge))
    probabilities = blend.probabilities(logits, judge.task)
    decision = plain_decision(judge.task, own.shape[1])
    if tuned and judge.task == "multi":
        decision = tune_thresholds(probabilities, judge.truth, judge.aim)
    loss = log_loss(own, judge.truth, judge.task)
    return Candidate(blend, decision, probabilities, loss, judge.score(decision, probabilities))


def _calibrate_sets(decision: Decision, probabilities: np.ndarray, judge: Judge) -> Decision:
    assert isinstance(decision, Thresholds)
    is_right = judge.is_right(decision, probabilities)
    line = calibrate_scores(decision.set_logits(probabilities), is_right)
    return replace(decision, set_calibration=list(line))
