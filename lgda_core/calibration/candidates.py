"""A candidate ensemble: a subset of the members, with its blend weights and decision rule."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from lgda_core.calibration.blending import calibrate_scores, fit_blend, log_loss
from lgda_core.calibration.decision_rules import derive_rule, tune_offsets, tune_thresholds
from lgda_core.calibration.holdout import Holdout
from lgda_core.label_matrix import Columns
from lgda_core.prediction.answers import Answers
from lgda_core.prediction.blend import Blend
from lgda_core.prediction.decision import Decision, Thresholds, plain_decision
from lgda_core.settings.schema import Task


@dataclass(frozen=True)
class Candidate:
    blend: Blend
    decision: Decision
    # These three are on the usable validation rows.
    probabilities: np.ndarray
    loss: float
    score: float

    @property
    def members(self) -> list[str]:
        return list(self.blend.weights)

    def answer(self, logits: Mapping[str, np.ndarray], task: Task, columns: Columns) -> Answers:
        return Answers.of(self.decision, self.blend.probabilities(logits, task, columns), columns)


def fit_calibrated(
    logits: Mapping[str, np.ndarray],
    holdout: Holdout,
    *,
    tuned: bool,
    usual_weights: Mapping[str, float] | None = None,
) -> Candidate:
    """Calibrate the blend, and then fit a decision rule for the objective."""
    columns, labels = holdout.columns, len(holdout.labels)
    blend = fit_blend(logits, holdout.truth, holdout.task, usual_weights, columns, labels)
    probabilities = blend.probabilities(logits, holdout.task, columns)
    decision = plain_decision(holdout.task, labels)
    if tuned and holdout.task == "single":
        decision = derive_rule(probabilities, holdout)
    elif tuned:
        decision = tune_thresholds(probabilities, holdout)
    if isinstance(decision, Thresholds):
        decision = replace(decision, parents=holdout.parents)
        set_logits = decision.set_logits(probabilities, columns)
        line = calibrate_scores(set_logits, holdout.is_right(decision, probabilities))
        decision = replace(decision, set_calibration=list(line))
    loss = log_loss(blend.logits(logits, columns), holdout.truth, holdout.task)
    return Candidate(blend, decision, probabilities, loss, holdout.score(decision, probabilities))


def fit_as_trained(logits: Mapping[str, np.ndarray], holdout: Holdout, *, tuned: bool) -> Candidate:
    """Leave one network uncalibrated. Tuning fits logit offsets, or thresholds for tags."""
    ((member, own),) = logits.items()
    columns, labels = holdout.columns, len(holdout.labels)
    blend = Blend({member: 1.0}, [0.0] * labels, shortlists=columns is not None)
    if tuned and holdout.task == "single":
        blend = replace(blend, offsets=tune_offsets(own, holdout))
    probabilities = blend.probabilities(logits, holdout.task, columns)
    decision = plain_decision(holdout.task, labels)
    if tuned and holdout.task == "multi":
        decision = replace(tune_thresholds(probabilities, holdout), parents=holdout.parents)
    loss = log_loss(own, holdout.truth, holdout.task)
    return Candidate(blend, decision, probabilities, loss, holdout.score(decision, probabilities))
