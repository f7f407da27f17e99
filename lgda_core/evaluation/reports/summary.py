"""The facts behind a report's opening sentences."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from lgda_core.evaluation.reports.label_table import LabelRow
from lgda_core.metrics import Outcomes

_EXAMPLES, _ALL_NAMED, _WEAKEST = 3, 6, 5
_FEWEST_TO_JUDGE = 5  # A label's score on fewer texts is mostly chance.
_FEWEST_STEPS = 4  # On a shorter scale of ratings, nearly any answer is one step away.


@dataclass(frozen=True)
class Summary:
    few_texts: ClassVar[int] = 10  # A label with fewer training texts is rare.

    texts: int  # Those with a label.
    label_count: int
    examples: list[str]
    precision: float
    recall: float
    nearly_right: float | None  # For ratings: the share that is at most one step off.
    weakest: list[LabelRow]  # The worst first.
    rare_labels: int
    mean_training_texts: int
    advice: str

    @classmethod
    def of(cls, labels: list[LabelRow], outcomes: Outcomes, *, is_uncertain: bool) -> Self:
        truth, chosen = outcomes.truth, outcomes.chosen
        hits = len((truth & chosen).rows)
        nearly_right, ratings = None, outcomes.ratings
        if outcomes.task == "single" and ratings is not None and len(ratings) >= _FEWEST_STEPS:
            steps = ratings.argsort().argsort()
            nearly_right = float(np.mean(abs(steps[truth.columns] - steps[chosen.columns]) <= 1))

        flawed = [row for row in labels if row["rows"] and row["f1"] < 1]
        judged = [row for row in flawed if row["rows"] >= _FEWEST_TO_JUDGE] or flawed
        weakest = sorted(judged, key=lambda row: (row["f1"], -row["rows"]))[:_WEAKEST]
        sizes = np.array([row["trained_on"] for row in labels if row["trained_on"] or row["rows"]])
        rare = int((sizes < cls.few_texts).sum())
        if rare > len(sizes) / 3:
            advice = "rare labels"
        elif weakest and weakest[0]["trained_on"] < sizes.mean() / 2:
            advice = "weakest label"
        elif is_uncertain:
            advice = "more texts"
        else:
            advice = "check labels" if weakest else "newer texts"

        named = labels if len(labels) <= _ALL_NAMED else labels[:_EXAMPLES]
        return cls(
            texts=int(np.count_nonzero(truth.row_sizes)),
            label_count=len(labels),
            examples=[row["label"] for row in named],
            precision=hits / max(len(chosen.rows), 1),
            recall=hits / max(len(truth.rows), 1),
            nearly_right=nearly_right,
            weakest=weakest,
            rare_labels=rare,
            mean_training_texts=round(sizes.mean()),
            advice=advice,
        )
