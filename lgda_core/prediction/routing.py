"""The columns that help to route a text: `accepted`, `top`, `familiarity` and `unfamiliar`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from lgda_core.errors import InputError
from lgda_core.formats.rows import listing
from lgda_core.prediction.answers import Answers
from lgda_core.prediction.folder import ModelCard

_LABELS_NAMED = 5


@dataclass(frozen=True)
class Routing:
    """The flags of `lgda predict` that add columns."""

    precision: float | None = None
    per_label: bool = False
    top: int | None = None
    unfamiliar: bool = False

    def check(self, card: ModelCard) -> None:
        """Refuse what this model cannot give."""
        if self.top is not None and self.top < 1:
            raise InputError(f"--top cannot be {self.top}. Give 1 or more.")
        if self.precision is not None and not 0 < self.precision < 1:
            raise InputError(
                f"The precision cannot be {self.precision:g}. "
                "Give a share between 0 and 1, such as 0.95."
            )
        if self.per_label and self.precision is None:
            raise InputError("--per-label needs a target, as in --precision 0.95.")
        if self.unfamiliar:
            require_familiarity(card)
        if self.precision is not None:
            self._thresholds(card)

    def tabulate(self, card: ModelCard, answers: Answers, texts: Sequence[str]) -> pa.Table:
        """Give `prediction`, `confidence`, the columns that were asked for, and each `p_LABEL`."""
        self.check(card)
        labels, added = list(card.label_counts), {}
        if self.precision is not None:
            overall, by_label = self._thresholds(card)
            needed = np.where(answers.chosen, by_label, overall).max(axis=1)
            has_text = np.array([bool(text.strip()) for text in texts], dtype=bool)
            is_eligible = has_text & ~answers.is_unfamiliar
            added["accepted"] = pa.array(is_eligible & (answers.confidence >= needed))
        if self.top:
            order = np.argsort(-answers.probabilities, axis=1, kind="stable")[:, : self.top]
            names = [[labels[column] for column in row] for row in order.tolist()]
            added["top"] = pa.array(names, pa.list_(pa.string()))
        if self.unfamiliar:
            added["familiarity"] = pa.array(answers.familiarity, pa.float64())
            added["unfamiliar"] = pa.array(answers.is_unfamiliar)
        table = answers.tabulate(labels, card.task)
        for place, (name, column) in enumerate(added.items(), start=2):
            table = table.add_column(place, name, column)
        return table

    def warning(self, card: ModelCard) -> str:
        """Say which rows can never be accepted, if any."""
        if self.precision is None:
            return ""
        overall, by_label = self._thresholds(card)
        barred = [name for name, at in zip(card.label_counts, by_label, strict=True) if at > 1]
        if not barred:
            return ""
        which = "" if math.isinf(overall) else f" as {listing(barred, _LABELS_NAMED)}"
        return (
            f"the validation rows cannot vouch for a precision of {self.precision:g}, so no row is "
            f"accepted{which}. Ask for less, or train with more validation rows."
        )

    def _thresholds(self, card: ModelCard) -> tuple[float, np.ndarray]:
        """Give the least confidence of any accepted row, and of one with each label."""
        assert self.precision is not None
        if not card.training_rows:
            raise InputError(
                "This model is unmeasured, and promises no precision: it had no labelled rows. "
                "Label some, and train again."
            )
        if card.acceptance is None:
            raise _too_old("set no thresholds for a precision")
        overall = card.acceptance.threshold(self.precision)
        if not self.per_label:
            return overall, np.full(len(card.label_counts), overall)
        if (by_label := card.acceptance_by_label) is None:
            raise _too_old("set no thresholds for each label")
        own = [
            by_label[label].threshold(self.precision) if label in by_label else math.inf
            for label in card.label_counts
        ]
        return overall, np.maximum(own, overall)


def require_familiarity(card: ModelCard) -> None:
    if card.familiarity is None:
        raise _too_old("gave it no familiarity score")


def _too_old(lack: str) -> InputError:
    return InputError(f"This model is from an lgda that {lack}. Train it again.")
