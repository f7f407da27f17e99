"""Fit a decision rule to the validation rows."""

from dataclasses import replace

import numpy as np

from lgda_core.calibration.holdout import Holdout
from lgda_core.label_matrix import Columns, LabelMatrix, pick, sum_by_label
from lgda_core.prediction.blend import to_probabilities
from lgda_core.prediction.decision import (
    Decision,
    NearestRating,
    Thresholds,
    WeightedLabel,
    plain_decision,
)

_PRIOR_STRENGTHS = np.linspace(0, 1, 11)
_THRESHOLDS = np.linspace(0.05, 0.95, 37)
# A label with this many validation rows gets a threshold halfway from its own to the shared one.
_ROWS_FOR_HALF_TRUST = 30
# With this many tags in all, the shared threshold lies halfway between the best and one half.
_TAGS_FOR_HALF_TRUST = 10
_ROUNDS = 30
# A rule is ignored if it wins only half of the resamples, and used in full if it wins 80%.
_SUPPORT = (0.5, 0.8)
# On a handful of rows, even naming one label for every text can win those resamples.
_ROWS_FOR_RULE = (50, 200)


def tune_offsets(logits: np.ndarray, holdout: Holdout) -> list[float]:
    """For uncalibrated logits: subtract t * ln(label share), with the t best for the objective."""
    likeliest = plain_decision("single", len(holdout.labels))
    candidates = [-strength * np.log(holdout.label_shares) for strength in _PRIOR_STRENGTHS]
    scores = [
        holdout.score(
            likeliest, to_probabilities(logits + pick(offsets, holdout.columns), "single")
        )
        for offsets in candidates
    ]
    return candidates[int(np.argmax(_smooth(np.array(scores))))].tolist()


def derive_rule(probabilities: np.ndarray, holdout: Holdout) -> Decision:
    """Maximise the expected objective, given calibrated single-label probabilities.

    The probabilities stand in for the rows' labels. A rare label has too few rows to tune on.
    """
    if holdout.ratings is not None and holdout.objective == "mean_absolute_error":
        return NearestRating((-abs(holdout.ratings[:, None] - holdout.ratings)).tolist())
    if holdout.ratings is not None and holdout.objective == "quadratic_kappa":
        return _rule_for_kappa(probabilities, holdout.ratings)
    columns, labels = holdout.columns, len(holdout.labels)
    if holdout.objective == "macro_f1":
        return _shrink(_rule_for_macro_f1(probabilities, columns, labels), probabilities, holdout)
    if holdout.objective == "balanced_accuracy":
        expected_rows = sum_by_label(probabilities, columns, labels)
        gains = len(probabilities) / np.where(expected_rows > 0, expected_rows, 1)
        return _shrink(WeightedLabel(gains.tolist(), [0.0] * labels), probabilities, holdout)
    return plain_decision("single", labels)


def _shrink(rule: WeightedLabel, probabilities: np.ndarray, holdout: Holdout) -> WeightedLabel:
    """Move the rule towards choosing the likeliest label, unless held-out rows support it."""
    plain, rows = plain_decision("single", len(rule.gains)), len(probabilities)
    share_won = holdout.share_won((rule, probabilities), (plain, probabilities))
    strength = np.interp(share_won, _SUPPORT, (0, 1)) * np.interp(rows, _ROWS_FOR_RULE, (0, 1))
    gains = np.divide(rule.gains, np.mean(rule.gains)) ** strength
    least_probabilities = strength * np.divide(rule.costs, rule.gains)
    return WeightedLabel(gains.tolist(), (gains * least_probabilities).tolist())


def _rule_for_macro_f1(probabilities: np.ndarray, columns: Columns, labels: int) -> WeightedLabel:
    """F1 is 2 hits / (support + predicted). Its derivatives give each label's gain and cost."""
    support = sum_by_label(probabilities, columns, labels)
    predicted, hits = support, support / 2
    for _ in range(_ROUNDS):
        # Add-one smoothing, or the gain of a label that is never likely would be unbounded.
        size = support + predicted + 1
        rule = WeightedLabel((2 / size).tolist(), (2 * hits / size**2).tolist())
        chosen = rule.choose(probabilities, columns)
        # Damped updates, as full ones oscillate between too many predictions and too few.
        predicted = (predicted + sum_by_label(chosen, columns, labels)) / 2
        hits = (hits + sum_by_label(probabilities * chosen, columns, labels)) / 2
    return rule


def _rule_for_kappa(probabilities: np.ndarray, ratings: np.ndarray) -> NearestRating:
    """Kappa is 1 - error / error by chance. Dinkelbach's method minimises that ratio."""
    errors = (ratings[:, None] - ratings) ** 2
    by_chance = probabilities.mean(axis=0) @ errors
    ratio = 0.0
    for _ in range(_ROUNDS):
        rule = NearestRating((ratio * by_chance - errors).tolist())
        chosen = rule.choose(probabilities)
        ratio = (probabilities @ errors)[chosen].sum() / (chosen @ by_chance).sum()
    return rule


def tune_thresholds(probabilities: np.ndarray, holdout: Holdout) -> Thresholds:
    """Give each label the threshold best for its F1, shrunk towards one that all share."""
    truth, objective = holdout.true_labels, holdout.objective
    rule = Thresholds(thresholds=[], at_least_one=bool(truth.row_sizes.all()))
    hits, predicted = [], []  # Each becomes (thresholds, labels).
    for threshold in _THRESHOLDS:
        is_chosen = replace(rule, thresholds=[threshold]).choose(probabilities)
        chosen = LabelMatrix.where(is_chosen, holdout.columns, truth.shape[1])
        hits.append((chosen & truth).label_sizes)
        predicted.append(chosen.label_sizes)
    support = truth.label_sizes

    micro_f1 = 2 * np.sum(hits, axis=1) / np.maximum(np.sum(predicted, axis=1) + support.sum(), 1)
    label_f1 = 2 * np.array(hits) / np.maximum(np.array(predicted) + support, 1)
    shared = _best_threshold(label_f1.mean(axis=1) if objective == "macro_f1" else micro_f1, 0.5)
    shared += (0.5 - shared) * _TAGS_FOR_HALF_TRUST / (int(support.sum()) + _TAGS_FOR_HALF_TRUST)
    if objective == "micro_f1":
        return replace(rule, thresholds=[shared] * len(support))
    own = np.full(len(support), shared)
    own[support > 0] = [_best_threshold(scores, shared) for scores in label_f1.T[support > 0]]
    trust = support / (support + _ROWS_FOR_HALF_TRUST)
    return replace(rule, thresholds=(trust * own + (1 - trust) * shared).tolist())


def _best_threshold(scores: np.ndarray, preferred: float) -> float:
    smoothed = _smooth(scores)
    best = _THRESHOLDS[np.isclose(smoothed, smoothed.max())]
    return float(best[np.argmin(abs(best - preferred))])


def _smooth(scores: np.ndarray) -> np.ndarray:
    """Mix each score with its neighbours', as a lone peak on few rows is mostly luck."""
    return np.convolve(np.pad(scores, 1, mode="edge"), [0.25, 0.5, 0.25], mode="valid")
