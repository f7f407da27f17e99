"""Fit confidence thresholds, each with a lower bound on the precision above it."""

from collections.abc import Sequence

import numpy as np

from lgda_core.metrics import wilson_interval
from lgda_core.prediction.acceptance import Acceptance
from lgda_core.prediction.answers import Answers

# One-sided 99%: a bound fails for one set of validation rows in a hundred.
_Z = 2.326
_MOST_STEPS = 500


def fit_acceptance(confidence: np.ndarray, is_right: np.ndarray) -> Acceptance:
    """Test ever lower thresholds, and let no bound exceed those before it.

    Tests in an order that is fixed beforehand need no correction for their number.
    """
    if not len(confidence):
        return Acceptance([], [])
    order = np.argsort(-confidence, kind="stable")
    confidence, hits = confidence[order], is_right[order].cumsum()
    # A threshold cannot separate rows of equal confidence.
    ends = np.flatnonzero(np.diff(confidence, append=-np.inf) < 0)
    ends = ends[:: -(1 + len(ends) // _MOST_STEPS)][::-1]
    # The top few rows give a weak bound. So start where the confidences predict the best one,
    # which uses no label and keeps the test valid.
    start = np.argmax(lower_bound(confidence.cumsum()[ends], ends + 1))
    ends = ends[start:]
    precisions = np.minimum.accumulate(lower_bound(hits[ends], ends + 1))
    # Halfway to the next row, so that rounding on another device moves no row across.
    below = np.append(confidence[1:], 0.0)
    thresholds = (confidence[ends] + below[ends]) / 2
    thresholds[-1] = 0.0
    return Acceptance(thresholds.tolist(), precisions.tolist())


def fit_acceptance_by_label(
    answers: Answers, is_right: np.ndarray, labels: Sequence[str]
) -> dict[str, Acceptance]:
    """Fit thresholds to the rows that were given each label. One given to no row gets none."""
    return {
        label: fit_acceptance(answers.confidence[is_given], is_right[is_given])
        for label, is_given in zip(labels, answers.chosen.T, strict=True)
        if is_given.any()
    }


def lower_bound(hits: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return wilson_interval(hits, rows, _Z)[0]
