"""The columns of `lgda predict`, with those that help to route a text, such as `accepted`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lgda_core.errors import InputError
from lgda_core.label_matrix import pick, rank, spread
from lgda_core.prediction.ancestors import deepest_ancestor, paths_of
from lgda_core.prediction.answers import Answers
from lgda_core.prediction.card import ModelCard

if TYPE_CHECKING:
    import pyarrow as pa

_LABELS_NAMED = 5
TOP_OF_SHORTLIST = 10
# Where labels have names, each of these columns gets another that holds them.
NAME_COLUMNS = {
    "prediction": "prediction_name",
    "accepted_label": "accepted_name",
    "top": "top_names",
}


@dataclass(frozen=True)
class Routing:
    """The flags of `lgda predict` that add columns."""

    precision: float | None = None
    per_label: bool = False
    top: int | None = None
    unfamiliar: bool = False
    probabilities: bool = False  # Every label's, even from a model that answers with a shortlist.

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
            raise InputError("--per-label needs a target precision. Add, say, --precision 0.95.")
        if self.unfamiliar:
            require_familiarity(card)
        if self.precision is not None:
            self._thresholds(card)

    def tabulate(self, card: ModelCard, answers: Answers, texts: Sequence[str]) -> "pa.Table":
        """Give the `columns` as a table, with each `p_LABEL`."""
        import pyarrow as pa  # An export's server does without it.

        text, flag, number = pa.string(), pa.bool_(), pa.float64()
        kinds = {
            "prediction": text if card.task == "single" else pa.list_(text),
            "accepted": flag,
            "accepted_label": text,
            "top": pa.list_(text),
            "top_probabilities": pa.list_(number),
            "unfamiliar": flag,
        }
        kinds |= {of_names: kinds[column] for column, of_names in NAME_COLUMNS.items()}
        cells = self.columns(card, answers, texts)
        table = {name: pa.array(cells[name], kinds.get(name, number)) for name in cells}
        if self.probabilities or not card.blend.shortlists:
            every = spread(answers.probabilities, answers.columns, len(card.label_counts)).T
            table |= {f"p_{name}": it for name, it in zip(card.label_counts, every, strict=True)}
        return pa.table(table)

    def columns(self, card: ModelCard, answers: Answers, texts: Sequence[str]) -> dict[str, list]:
        """Give `prediction`, `confidence`, and the columns that were asked for."""
        self.check(card)
        labels, scheme = list(card.label_counts), card.scheme
        columns: dict[str, list] = {"prediction": answers.predictions(labels, card.task)}
        columns["confidence"] = answers.confidence.tolist()
        if self.precision is not None:
            columns |= self._accepted(card, answers, texts)
        has_all = self.probabilities or not card.blend.shortlists
        if top := self.top or (0 if has_all else TOP_OF_SHORTLIST):
            places = rank(answers.probabilities, None, top)
            order = places if answers.columns is None else pick(answers.columns, places)
            columns["top"] = [[labels[column] for column in row] for row in order.tolist()]
            columns["top_probabilities"] = pick(answers.probabilities, places).tolist()
        if self.unfamiliar and answers.familiarity is not None:
            columns["familiarity"] = answers.familiarity.tolist()
            columns["unfamiliar"] = answers.is_unfamiliar.tolist()
        for column, of_names in NAME_COLUMNS.items():
            if scheme.names and column in columns:
                columns[of_names] = [scheme.names_of(cell) for cell in columns[column]]
        return columns

    def _accepted(self, card: ModelCard, answers: Answers, texts: Sequence[str]) -> dict[str, list]:
        assert self.precision is not None
        overall, by_label = self._thresholds(card)
        needed = np.where(answers.chosen, pick(by_label, answers.columns), overall).max(axis=1)
        has_text = np.array([bool(text.strip()) for text in texts], dtype=bool)
        is_eligible = has_text & ~answers.is_unfamiliar
        is_accepted = is_eligible & (answers.confidence >= needed)
        if not card.ancestor_acceptance:
            return {"accepted": is_accepted.tolist()}
        # All ancestors share one threshold, so they cannot meet a precision for each label.
        least = math.inf if self.per_label else card.ancestor_acceptance.threshold(self.precision)
        labels = list(card.label_counts)
        backed_off = [deepest_ancestor(it, least) for it in paths_of(answers, labels, card.scheme)]
        nodes = np.where(is_eligible, np.array(backed_off, dtype=object), np.array(None))
        nodes[is_accepted] = answers.take(is_accepted).predictions(labels, "single")
        return {"accepted": is_accepted.tolist(), "accepted_label": nodes.tolist()}

    def warning(self, card: ModelCard) -> str:
        """Say which rows can never be accepted, if any."""
        from lgda_core.formats.rows import listing  # That file needs pyarrow too.

        if self.precision is None:
            return ""
        overall, by_label = self._thresholds(card)
        barred = [name for name, at in zip(card.label_counts, by_label, strict=True) if at > 1]
        if not barred:
            return ""
        which = "no row is accepted"
        if not math.isinf(overall):
            which += f" as {listing(map(card.scheme.name, barred), _LABELS_NAMED)}"
        elif card.ancestor_acceptance:
            which = "rows can be accepted only with a more general label"
        return (
            f"The validation rows cannot confirm a precision of {self.precision:g}, so {which}. "
            "Ask for a lower --precision, or train on more rows."
        )

    def _thresholds(self, card: ModelCard) -> tuple[float, np.ndarray]:
        """Give the least confidence of any accepted row, and of one with each label."""
        assert self.precision is not None
        if not card.training_rows:
            raise InputError(
                "This model was trained without labelled rows, so its precision is unknown. "
                "Label some rows and train again."
            )
        if card.acceptance is None:
            raise _too_old("--precision")
        overall = card.acceptance.threshold(self.precision)
        if not self.per_label:
            return overall, np.full(len(card.label_counts), overall)
        if (by_label := card.acceptance_by_label) is None:
            raise _too_old("--per-label")
        own = [
            by_label[label].threshold(self.precision) if label in by_label else math.inf
            for label in card.label_counts
        ]
        return overall, np.maximum(own, overall)


def require_familiarity(card: ModelCard) -> None:
    if card.familiarity is None:
        raise _too_old("the familiarity score")


def _too_old(feature: str) -> InputError:
    return InputError(f"This model is from an older lgda, which lacked {feature}. Train it again.")
