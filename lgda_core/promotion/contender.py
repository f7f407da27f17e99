"""A model in a contest, with its labels named as the present data names them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lgda_core.prediction.classifier import Classifier
from lgda_core.promotion.record import DataRecord


@dataclass(frozen=True)
class Contender:
    classifier: Classifier
    record: DataRecord
    names: Mapping[str, str]

    @classmethod
    def on(cls, data: DataRecord, classifier: Classifier, own: DataRecord) -> "Contender":
        names = own.names_in(data)
        return cls(classifier, own.renamed(names), names)

    @property
    def labels(self) -> list[str]:
        """One for each of the classifier's, so a merged label occurs more than once."""
        return [self.names.get(label, label) for label in self.classifier.labels]

    def answer(self, texts: Sequence[str], labels: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Give its choices and its scores, as (texts, labels). `labels` holds all of its own."""
        probabilities = self.classifier.predict_proba(texts)
        own_choice = self.classifier.card.decision.choose(probabilities)
        chosen = np.zeros((len(texts), len(labels)), dtype=bool)
        scores = np.zeros(chosen.shape)
        column_of = {label: column for column, label in enumerate(labels)}
        for own, label in enumerate(self.labels):
            chosen[:, column_of[label]] |= own_choice[:, own]
            scores[:, column_of[label]] += probabilities[:, own]
        return chosen, scores
