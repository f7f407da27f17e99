"""A model's answers for some rows, apart from the model that gave them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save

from lgda_core.label_matrix import Columns, LabelMatrix
from lgda_core.prediction.decision import Decision
from lgda_core.prediction.familiarity import THRESHOLD
from lgda_core.settings.schema import Task


@dataclass(frozen=True)
class Answers:
    # These two are (rows, labels) or, with `columns`, for each row's shortlist of labels.
    probabilities: np.ndarray
    chosen: np.ndarray
    confidence: np.ndarray
    familiarity: np.ndarray | None = None  # From 0 to 1, where the model has that score.
    vectors: np.ndarray | None = None  # The texts' embeddings, if asked of a sentence encoder.
    columns: Columns = None

    @classmethod
    def of(cls, decision: Decision, probabilities: np.ndarray, columns: Columns = None) -> Self:
        chosen = decision.choose(probabilities, columns)
        confidence = decision.confidence(probabilities, columns)
        return cls(probabilities, chosen, confidence, columns=columns)

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        names = batches[0]._arrays()
        return cls(**{name: np.concatenate([vars(it)[name] for it in batches]) for name in names})

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**load_file(path))

    def save(self, path: Path) -> None:
        path.write_bytes(save({name: each.copy("C") for name, each in self._arrays().items()}))

    def take(self, rows: np.ndarray | slice) -> Self:
        return type(self)(**{name: each[rows] for name, each in self._arrays().items()})

    @property
    def is_unfamiliar(self) -> np.ndarray:
        if self.familiarity is None:
            return np.zeros(len(self.confidence), dtype=bool)
        return self.familiarity < THRESHOLD

    def given(self, labels: int) -> LabelMatrix:
        """The chosen labels, among so many."""
        return LabelMatrix.where(self.chosen, self.columns, labels)

    def predictions(self, labels: Sequence[str], task: Task) -> list[str] | list[list[str]]:
        rows = self.given(len(labels)).labelling(labels)
        return [label for (label,) in rows] if task == "single" else rows

    def _arrays(self) -> dict[str, np.ndarray]:
        return {name: each for name, each in vars(self).items() if each is not None}
