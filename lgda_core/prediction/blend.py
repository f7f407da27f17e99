"""From the logits of a model's members to its probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lgda_core.label_matrix import Columns, pick
from lgda_core.prediction.decision import sigmoid
from lgda_core.settings.schema import Task


@dataclass(frozen=True)
class Blend:
    """A weighted sum of logits. With a single member, its weight is the inverse temperature."""

    weights: dict[str, float]
    offsets: list[float]
    # Whether only a shortlist of each text's likeliest labels gets any probability.
    shortlists: bool = False

    def logits(self, by_member: Mapping[str, np.ndarray], columns: Columns = None) -> np.ndarray:
        """The members' logits are those at `columns`."""
        # Logits for very many labels are only ranked, and single precision takes half the time.
        kind: type = np.float32 if self.shortlists and columns is None else np.float64
        total: np.ndarray = pick(self._offsets, columns).astype(kind)
        for member, weight in self.weights.items():
            total = total + np.multiply(by_member[member], weight, dtype=kind)
        return total

    def probabilities(
        self, by_member: Mapping[str, np.ndarray], task: Task, columns: Columns = None
    ) -> np.ndarray:
        return to_probabilities(self.logits(by_member, columns), task)

    @cached_property
    def _offsets(self) -> np.ndarray:
        return np.array(self.offsets)


def to_probabilities(logits: np.ndarray, task: Task) -> np.ndarray:
    if task == "multi":
        return sigmoid(logits)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
