"""Fit confidence thresholds, each with a lower bound on the precision above it."""

from collections.abc import Sequence
from operator import contains

import numpy as np

from lgda_core.metrics import wilson_interval
from lgda_core.prediction.acceptance import Acceptance
from lgda_core.prediction.ancestors import Path, deepest_ancestor
from lgda_core.prediction.answers import Answers

# One-sided 99%: a bound fails for one set of validation rows in a hundred.
_Z = 2.326
_MOST_STEPS = 500
_ANCESTOR_THRESHOLDS = 1 - np.geomspace(0.001, 0.7, 40)
_ANCESTOR_TARGETS = (0.999, 0.995, *(percent / 100 for percent in range(99, 49, -1)))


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
    given = answers.given(len(labels))
    by_label = np.split(
        given.rows[np.argsort(given.columns, kind="stable")], given.label_sizes.cumsum()
    )
    return {
        label: fit_acceptance(answers.confidence[rows], is_right[rows])
        for label, rows in zip(labels, by_label, strict=False)
        if len(rows)
    }


def fit_ancestor_acceptance(
    paths: Sequence[Path],
    true_paths: Sequence[Sequence[str]],
    confidence: np.ndarray,
    is_right: np.ndarray,
    own: Acceptance,
) -> Acceptance:
    """For each target, back off as far as the accepted predictions and ancestors together meet it.

    `own` accepts the predictions themselves, by their `confidence`.
    """
    nodes = [[deepest_ancestor(path, least) for path in paths] for least in _ANCESTOR_THRESHOLDS]
    is_given = np.array([[node is not None for node in each] for each in nodes])
    is_true = np.array([list(map(contains, true_paths, each)) for each in nodes])
    thresholds, precisions = [], []
    for precision in _ANCESTOR_TARGETS:
        is_accepted = confidence >= own.threshold(precision)
        rows = (is_given | is_accepted).sum(axis=1).clip(min=1)
        hits = np.where(is_accepted, is_right, is_true).sum(axis=1)
        # As in `fit_acceptance`, the tests start where the probabilities alone promise most.
        start = np.argmax(lower_bound(_ANCESTOR_THRESHOLDS * rows, rows))
        if passed := int((lower_bound(hits, rows)[start:] >= precision).cumprod().sum()):
            thresholds.append(float(_ANCESTOR_THRESHOLDS[start + passed - 1]))
            precisions.append(precision)
    return Acceptance(thresholds, precisions)


def lower_bound(hits: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return wilson_interval(hits, rows, _Z)[0]
