"""The held-out rows' labels, and the scores of predictions for them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from lgda_core.label_matrix import Columns, LabelMatrix
from lgda_core.labels import Labelling, as_ratings, count_labels, label_shares
from lgda_core.metrics import Outcomes
from lgda_core.prediction.decision import Decision
from lgda_core.settings.objectives import sign_of
from lgda_core.settings.schema import Task

_LEAST_PROBABILITY = 1e-12
_RESAMPLES = 400


@dataclass(frozen=True)
class Holdout:
    task: Task
    objective: str
    labels: list[str]  # The model's.
    true_labels: LabelMatrix  # Of the usable rows.
    # With one label a text, rows whose label the model lacks are left out of every fit.
    usable: np.ndarray
    # Rows with a label that the model lacks, which no prediction gets right.
    has_unseen_label: np.ndarray
    label_shares: np.ndarray
    ratings: np.ndarray | None
    # Each usable row's shortlist, if logits and probabilities cover only that.
    columns: Columns = None
    # For a rule that gives each tag its ancestors: the number of each label's parent.
    parents: list[int] | None = None

    @classmethod
    def of(
        cls,
        train: Labelling,
        validation: Labelling,
        task: Task,
        objective: str,
        labels: Iterable[str] = (),
    ) -> Self:
        """`labels` are those that the model has even if no training row does."""
        counts = count_labels(train, labels)
        truth = LabelMatrix.of(validation, list(counts))
        has_unseen_label = truth.row_sizes < np.array([len(row) for row in validation])
        usable = ~has_unseen_label if task == "single" else np.ones(len(truth), dtype=bool)
        shares = np.array(label_shares(counts, len(train)))
        ratings = as_ratings(list(counts)) if task == "single" else None
        truth = truth.take(np.flatnonzero(usable))
        return cls(task, objective, list(counts), truth, usable, has_unseen_label, shares, ratings)

    @cached_property
    def truth(self) -> np.ndarray:
        """Each logit's target. A single label that is off the shortlist takes its last place."""
        truth = self.true_labels.dense(self.columns)
        if self.task == "single":
            truth[:, -1] |= ~truth.any(axis=1)
        return truth

    def shortlisted(self, columns: Columns) -> Self:
        """`columns` is for all the rows, usable or not."""
        return replace(self, columns=None if columns is None else columns[self.usable])

    def take(self, is_kept: np.ndarray) -> Self:
        rows = np.flatnonzero(is_kept[self.usable])
        return replace(
            self,
            true_labels=self.true_labels.take(rows),
            columns=None if self.columns is None else self.columns[rows],
            usable=self.usable[is_kept],
            has_unseen_label=self.has_unseen_label[is_kept],
        )

    def outcomes(self, decision: Decision, probabilities: np.ndarray) -> Outcomes:
        truth, columns = self.true_labels, self.columns
        chosen = LabelMatrix.where(decision.choose(probabilities, columns), columns, truth.shape[1])
        return Outcomes(self.task, truth, chosen, probabilities, self.ratings, columns=columns)

    def score(self, decision: Decision, probabilities: np.ndarray) -> float:
        """The objective on the usable rows, signed so that higher is better."""
        return (
            sign_of(self.objective)
            * self.outcomes(decision, probabilities).metrics()[self.objective]
        )

    def share_won(
        self, first: tuple[Decision, np.ndarray], second: tuple[Decision, np.ndarray]
    ) -> float:
        """The share of paired resamples in which the first rule and probabilities score better."""
        ours, theirs = (
            self.outcomes(*each).resample(_RESAMPLES)[self.objective] for each in (first, second)
        )
        return float(np.mean(sign_of(self.objective) * (ours - theirs) > 0))

    def row_losses(self, probabilities: np.ndarray) -> np.ndarray:
        """Each usable row's log loss."""
        of_absent_labels = 1.0 if self.task == "single" else 1 - probabilities
        likelihoods = np.where(self.truth, probabilities, of_absent_labels)
        return -np.log(likelihoods.clip(min=_LEAST_PROBABILITY)).sum(axis=1)

    def is_right(self, decision: Decision, probabilities: np.ndarray) -> np.ndarray:
        """Given all the rows' probabilities, tell which get exactly their labels."""
        right = np.zeros(len(self.usable), dtype=bool)
        chosen = self.outcomes(decision, probabilities[self.usable]).chosen
        right[self.usable] = chosen.equal_rows(self.true_labels)
        return right & ~self.has_unseen_label
