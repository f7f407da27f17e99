"""95% intervals for the metrics, which stay wide where there are few rows.

A percentile bootstrap has no width where every answer is right, and sits too low for macro-F1 where
labels have few rows. So the bootstrap gives only the variance, and Wilson's formula the ends.
"""

import numpy as np

from lgda_core.metrics import Outcomes, wilson_interval
from lgda_core.settings.objectives import sign_of

_Z = 1.96
_MEANS_OVER_LABELS = ("macro_f1", "balanced_accuracy")
# Out-of-fold scores vary more than independent ones, because the folds share training rows.
_VARIANCE_OF_FOLDS = 1.5
# The final fit has more rows than a fold's, and errors fall by about this power of the rows.
_LEARNING_EXPONENT = 0.25
_TOO_WIDE, _FEW_ROWS = 0.15, 5


def intervals(outcomes: Outcomes, folds: int = 0) -> dict[str, tuple[float, float]]:
    """`folds` is the number of folds, if the outcomes are out-of-fold answers."""
    per_label = outcomes.per_label()
    is_tested = per_label["rows"] > 0
    found = {}
    for name, estimate in outcomes.metrics().items():
        lowest, highest = _range_of(name, outcomes)
        span = highest - lowest
        shares, resampled = [(estimate - lowest) / span], (outcomes.resampled[name] - lowest) / span
        rows = _effective_rows(shares[0], resampled, len(np.unique(outcomes.groups)))
        if name in _MEANS_OVER_LABELS and is_tested.any():
            # A mean over labels is as noisy as its rarest labels make it.
            rows = min(rows, is_tested.sum() ** 2 / (1 / per_label["rows"][is_tested]).sum())
        if name == "macro_f1" and is_tested.any():
            # Macro-F1 on few rows is biased low, so the interval also covers two corrected
            # estimates: the bootstrap's, and one that uses recall for the rare labels.
            steady = np.where(per_label["rows"] < _FEW_ROWS, per_label["recall"], per_label["f1"])
            shares += [2 * estimate - resampled.mean(), steady[is_tested].mean()]
        if folds > 1:
            rows /= _VARIANCE_OF_FOLDS
            best, errors_left = float(sign_of(name) > 0), (1 - 1 / folds) ** _LEARNING_EXPONENT
            shares += [best + (share - best) * errors_left for share in shares]
        low, high = wilson_interval(np.clip(shares, 0, 1) * rows, rows, _Z)
        found[name] = (
            min(estimate, float(lowest + span * max(low.min(), 0))),
            max(estimate, float(lowest + span * min(high.max(), 1))),
        )
    return found


def caveat(outcomes: Outcomes, objective: str, interval: tuple[float, float]) -> str:
    """Give a warning if the score is unreliable, and otherwise an empty string."""
    rows, by_label = len(outcomes.truth), outcomes.per_label()["rows"]
    rare = int((by_label < _FEW_ROWS).sum())
    if objective in _MEANS_OVER_LABELS and rare > len(by_label) / 2:
        return (
            f"This score means little: {rare:,} of the {len(by_label):,} labels were scored on "
            f"fewer than {_FEW_ROWS} rows. Label more rows to get a reliable score."
        )
    lowest, highest = _range_of(objective, outcomes)
    if interval[1] - interval[0] > _TOO_WIDE * (highest - lowest):
        return (
            f"This score means little, because it was measured on only {rows:,} rows. "
            "Label more rows to get a reliable score."
        )
    return ""


def _range_of(metric: str, outcomes: Outcomes) -> tuple[float, float]:
    if metric == "mean_absolute_error":
        assert outcomes.ratings is not None
        return 0.0, float(np.ptp(outcomes.ratings))
    return (-1.0, 1.0) if metric == "quadratic_kappa" else (0.0, 1.0)


def _effective_rows(share: float, resampled: np.ndarray, rows: int) -> float:
    """The effective sample size: that of a binomial proportion with the metric's variance."""
    variance = float(resampled.var())
    return share * (1 - share) / variance if variance > 1e-12 and 0 < share < 1 else rows
