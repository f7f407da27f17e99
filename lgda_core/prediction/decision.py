"""Decision rules: from probabilities to labels, and to the confidence in them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lgda_core.label_matrix import Columns, pick
from lgda_core.settings.schema import Task

_TINY = 1e-12
# No rule picks a label whose probability is under this share of the likeliest label's.
LEAST_RELATIVE_PROBABILITY = 1 / 50


class _OneLabel:
    def utility(self, probabilities: np.ndarray, columns: Columns) -> np.ndarray:
        raise NotImplementedError

    def choose(self, probabilities: np.ndarray, columns: Columns = None) -> np.ndarray:
        """Give a boolean for each probability."""
        floor = LEAST_RELATIVE_PROBABILITY * probabilities.max(axis=1, keepdims=True)
        utility = self.utility(probabilities, columns)
        return _top_label(np.where(probabilities >= floor, utility, -np.inf))

    def confidence(self, probabilities: np.ndarray, columns: Columns = None) -> np.ndarray:
        return probabilities[self.choose(probabilities, columns)]


@dataclass(frozen=True)
class WeightedLabel(_OneLabel):
    """Picks the label of highest expected utility: its probability times a gain, less a cost."""

    gains: list[float]
    costs: list[float]

    def utility(self, probabilities: np.ndarray, columns: Columns) -> np.ndarray:
        gains, costs = self._arrays
        return probabilities * pick(gains, columns) - pick(costs, columns)

    @cached_property
    def _arrays(self) -> np.ndarray:
        return np.array([self.gains, self.costs])


@dataclass(frozen=True)
class NearestRating(_OneLabel):
    """Picks the rating of highest expected payoff."""

    # (true rating, predicted rating)
    payoffs: list[list[float]]

    def utility(self, probabilities: np.ndarray, columns: Columns) -> np.ndarray:
        return probabilities @ np.array(self.payoffs)


@dataclass(frozen=True)
class Thresholds:
    thresholds: list[float]
    # Where every validation text had a tag, a text that passes no threshold gets its likeliest.
    at_least_one: bool
    # Slope and intercept from `set_logits` to the log-odds that a whole set of tags is right.
    set_calibration: list[float] | None = None
    # Where a tag always comes with its ancestors: the number of each tag's parent, or -1.
    parents: list[int] | None = None

    def choose(self, probabilities: np.ndarray, columns: Columns = None) -> np.ndarray:
        """Give a boolean for each probability."""
        chosen = probabilities >= pick(self._thresholds, columns)
        if self.at_least_one:
            chosen |= _top_label(probabilities) & ~chosen.any(axis=1, keepdims=True)
        if self.parents:
            self._add_ancestors(chosen, columns)
        return chosen

    def confidence(self, probabilities: np.ndarray, columns: Columns = None) -> np.ndarray:
        """The chance that the whole set is right or, uncalibrated, its least certain decision."""
        if self.set_calibration is None:
            return self._certainties(probabilities, columns).min(axis=1)
        slope, intercept = self.set_calibration
        return sigmoid(slope * self.set_logits(probabilities, columns) + intercept)

    def set_logits(self, probabilities: np.ndarray, columns: Columns = None) -> np.ndarray:
        """The log-odds that every decision is right, if the labels were independent."""
        all_right = self._certainties(probabilities, columns).prod(axis=1).clip(_TINY, 1 - _TINY)
        return np.log(all_right / (1 - all_right))

    def _certainties(self, probabilities: np.ndarray, columns: Columns) -> np.ndarray:
        return np.where(self.choose(probabilities, columns), probabilities, 1 - probabilities)

    def _add_ancestors(self, chosen: np.ndarray, columns: Columns) -> None:
        """A tag whose ancestors are not all on the shortlist is withheld."""
        assert self.parents
        for row, place in np.argwhere(chosen).tolist():
            listed = range(chosen.shape[1]) if columns is None else columns[row].tolist()
            lineage = [listed[place]]
            while (parent := self.parents[lineage[-1]]) >= 0:
                lineage.append(parent)
            if all(label in listed for label in lineage):
                chosen[row, list(map(listed.index, lineage))] = True
            else:
                chosen[row, place] = False

    @cached_property
    def _thresholds(self) -> np.ndarray:
        return np.array(self.thresholds)


Decision = WeightedLabel | NearestRating | Thresholds


def plain_decision(task: Task, num_labels: int) -> Decision:
    if task == "single":
        return WeightedLabel(gains=[1.0] * num_labels, costs=[0.0] * num_labels)
    return Thresholds(thresholds=[0.5] * num_labels, at_least_one=False)


def parse_decision(fields: dict) -> Decision:
    if "thresholds" in fields:
        return Thresholds(**fields)
    return NearestRating(**fields) if "payoffs" in fields else WeightedLabel(**fields)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))


def _top_label(scores: np.ndarray) -> np.ndarray:
    return scores.argmax(axis=1, keepdims=True) == np.arange(scores.shape[1])
