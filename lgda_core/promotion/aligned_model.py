"""A model whose labels are renamed to match newer data, so that it can be scored on that data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from lgda_core.dataset.splits import text_digest
from lgda_core.evaluation.scoring import answers_in
from lgda_core.label_matrix import LabelMatrix
from lgda_core.metrics import DEEPEST_RANK
from lgda_core.prediction.answers import Answers
from lgda_core.prediction.classifier import Predictor
from lgda_core.promotion.record import DataRecord

# The numbers of a text's chosen labels and of its scored ones, and the latter's probabilities.
_Answer = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class AlignedModel:
    classifier: Predictor
    record: DataRecord  # Of the data that it was trained on.
    new_names: Mapping[str, str] = field(default_factory=dict)
    # By a text's digest: the decisions and probabilities that the evaluate stage recorded.
    answers: Mapping[int, _Answer] = field(default_factory=dict)
    is_out_of_fold: bool = False  # Whether cross-validation gave those, to its training rows.

    def with_answers(self, predictions: Path, *, out_of_fold: bool) -> Self:
        """`predictions` is the evaluate stage's file. Its texts are not scored again."""
        table = pl.read_parquet(predictions)
        answers = _by_row(answers_in(table, self.classifier.labels))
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

    def predict(
        self, texts: Sequence[str], labels: Sequence[str]
    ) -> tuple[LabelMatrix, np.ndarray]:
        """Give the decisions, and each text's best labels. `labels` must include our own."""
        column_of = {label: column for column, label in enumerate(labels)}
        renumbered = np.array([column_of[label] for label in self.labels])
        chosen, ranking = [], []
        for own_choice, columns, probabilities in self._own_answers(texts):
            chosen.append([labels[column] for column in renumbered[own_choice]])
            scores = np.bincount(renumbered[columns], probabilities, len(labels))
            # The first labels fill the ranking of a model that has fewer.
            ranked = np.union1d(renumbered[columns], np.arange(min(len(labels), DEEPEST_RANK)))
            ranking.append(ranked[np.argsort(-scores[ranked], kind="stable")[:DEEPEST_RANK]])
        return LabelMatrix.of(chosen, labels), np.array(ranking)

    def _own_answers(self, texts: Sequence[str]) -> list[_Answer]:
        digests = list(map(text_digest, texts))
        new = {
            key: text for key, text in zip(digests, texts, strict=True) if key not in self.answers
        }
        fresh = _by_row(self.classifier.answer_texts(new.values()))
        answers = {**self.answers, **dict(zip(new, fresh, strict=True))}
        return [answers[key] for key in digests]


def _by_row(answers: Answers) -> Iterator[_Answer]:
    every = np.arange(answers.chosen.shape[1])
    for row, probabilities in enumerate(answers.probabilities):
        columns = every if answers.columns is None else answers.columns[row]
        yield columns[answers.chosen[row]], columns, probabilities
