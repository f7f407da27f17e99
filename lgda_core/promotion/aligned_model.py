"""A model whose labels are renamed to match newer data, so that it can be scored on that data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from lgda_core.dataset.splits import text_digest
from lgda_core.labels import one_hot
from lgda_core.prediction.classifier import Predictor
from lgda_core.promotion.record import DataRecord


@dataclass(frozen=True)
class AlignedModel:
    classifier: Predictor
    record: DataRecord  # Of the data that it was trained on.
    new_names: Mapping[str, str] = field(default_factory=dict)
    # By a text's digest: the decisions and probabilities that the evaluate stage recorded.
    answers: Mapping[int, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)
    is_out_of_fold: bool = False  # Whether cross-validation gave those, to its training rows.

    def with_answers(self, predictions: Path, *, out_of_fold: bool) -> Self:
        """`predictions` is the evaluate stage's file. Its texts are not scored again."""
        table, labels = pl.read_parquet(predictions), self.classifier.labels
        given = [[row] if isinstance(row, str) else row for row in table["prediction"].to_list()]
        probabilities = np.stack([table.get_column(f"p_{label}").to_numpy() for label in labels], 1)
        answers = zip(one_hot(given, labels), probabilities, strict=True)
        by_digest = dict(zip(map(text_digest, table["text"]), answers, strict=True))
        return replace(self, answers=by_digest, is_out_of_fold=out_of_fold)

    def with_digests(self, changes: pl.DataFrame) -> Self:
        """Also store each answer under the digest that another redaction gives its text."""
        moved = {now: self.answers[old] for old, now in changes.iter_rows() if old in self.answers}
        return replace(self, answers={**moved, **self.answers})

    def can_answer(self, digests: pl.Series) -> pl.Series:
        """Tell for which texts it has an answer that was given without training on them."""
        held_out = list(self.answers) if self.is_out_of_fold else []
        return ~self.record.has_seen(digests) | digests.is_in(held_out)

    def aligned_to(self, data: DataRecord) -> Self:
        names = self.record.label_names_in(data)
        return replace(self, record=self.record.renamed(names), new_names=names)

    @property
    def labels(self) -> list[str]:
        """Name each of the classifier's outputs. A merged label occurs more than once."""
        return [self.new_names.get(label, label) for label in self.classifier.labels]

    def predict(self, texts: Sequence[str], labels: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Give decisions and probabilities, as (texts, labels). `labels` must include our own."""
        own_choice, probabilities = self._own_answers(texts)
        chosen = np.zeros((len(texts), len(labels)), dtype=bool)
        scores = np.zeros(chosen.shape)
        column_of = {label: column for column, label in enumerate(labels)}
        for own, label in enumerate(self.labels):
            chosen[:, column_of[label]] |= own_choice[:, own]
            scores[:, column_of[label]] += probabilities[:, own]
        return chosen, scores

    def _own_answers(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        digests = list(map(text_digest, texts))
        new = {
            key: text for key, text in zip(digests, texts, strict=True) if key not in self.answers
        }
        probabilities = self.classifier.predict_proba(new.values())
        fresh = zip(self.classifier.card.decision.choose(probabilities), probabilities, strict=True)
        answers = {**self.answers, **dict(zip(new, fresh, strict=True))}
        chosen, scores = zip(*(answers[key] for key in digests), strict=True)
        return np.array(chosen), np.array(scores)
