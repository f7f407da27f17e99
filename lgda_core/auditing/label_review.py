"""Score how likely a row's label is to be wrong."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from lgda_core.labels import Labelling, as_ratings, one_hot
from lgda_core.settings.schema import Task

_MOST_TAGS_NAMED = 4


class LabelReview(NamedTuple):
    doubt: float  # From 0 to 1. At 1, the label is surely wrong.
    suggested: list[str]
    reason: str
    disputed: str  # The label on which the model disagrees most, or "" if it agrees.


def review_labels(
    probabilities: np.ndarray, labelling: Labelling, labels: Sequence[str], task: Task
) -> Iterator[LabelReview]:
    """Compare each row's labels with its out-of-fold probabilities."""
    truth = one_hot(labelling, labels)
    review = _review_label if task == "single" else _review_tags
    doubts = _measure_doubt(probabilities, truth, as_ratings(labels), task)
    for doubt, row, given in zip(doubts.tolist(), probabilities, truth, strict=True):
        suggested, reason, disputed = review(row, given, labels)
        yield LabelReview(doubt, suggested, reason if disputed else "The model agrees.", disputed)


def _measure_doubt(
    probabilities: np.ndarray, truth: np.ndarray, ratings: np.ndarray | None, task: Task
) -> np.ndarray:
    if task == "multi":
        return abs(truth - probabilities).max(axis=1)
    if ratings is not None:
        # A 4 for a 5 is a matter of taste, however confident the model is. A 1 for a 5 is not.
        distances = abs(ratings - (truth @ ratings)[:, None]) / np.ptp(ratings)
        return (probabilities * distances).sum(axis=1)
    best_other = np.where(truth, 0, probabilities).max(axis=1)
    return (1 + best_other - probabilities[truth]) / 2


def _review_label(
    probabilities: np.ndarray, given: np.ndarray, labels: Sequence[str]
) -> tuple[list[str], str, str]:
    best, own = int(probabilities.argmax()), int(given.argmax())
    reason = (
        f"Your label is {labels[own]} ({probabilities[own]:.0%} likely), "
        f"but the model prefers {labels[best]} ({probabilities[best]:.0%})."
    )
    return [labels[best]], reason, "" if best == own else labels[best]


def _review_tags(
    probabilities: np.ndarray, given: np.ndarray, labels: Sequence[str]
) -> tuple[list[str], str, str]:
    errors = abs(given - probabilities)
    disputed = [tag for tag in np.argsort(-errors)[:_MOST_TAGS_NAMED] if errors[tag] > 0.5]
    reasons = [
        f"The tag {labels[tag]} {'looks wrong' if given[tag] else 'is missing'}: "
        f"the model gives it {probabilities[tag]:.0%}."
        for tag in disputed
    ]
    suggested = list(compress(labels, given ^ (errors > 0.5)))
    return suggested, " ".join(reasons), labels[disputed[0]] if disputed else ""
