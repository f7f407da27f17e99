"""The metrics of both tasks. Rows carry weights, so that a bootstrap is a few weighted sums."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from lgda_core.label_matrix import Columns, LabelMatrix, rank
from lgda_core.settings.schema import Task

_PRECISION_AT = (1, 3, 5)
_NDCG_AT = (3, 5)
DEEPEST_RANK = max(*_PRECISION_AT, *_NDCG_AT)
_A, _B = 0.55, 1.5  # The parameters of PfastreXML's propensity model.
_RESAMPLES, _RESAMPLES_AT_ONCE = 1_000, 50

# A metric that is one sum over the rows divided by another: each row's two terms.
Ratio = tuple[np.ndarray, np.ndarray]


class Outcomes:
    """What was true and what was predicted, as boolean matrices (rows, labels).

    `scores` covers the model's labels, which come first, or those in `columns`. Further labels are
    ones that the model never saw, and can only miss. `ratings` gives each label's value, if labels
    are ratings. Rows with equal `groups`, such as near-copies, are resampled together.
    """

    def __init__(
        self,
        task: Task,
        truth: LabelMatrix | np.ndarray,
        chosen: LabelMatrix | np.ndarray,
        scores: np.ndarray,
        ratings: np.ndarray | None = None,
        groups: np.ndarray | None = None,
        columns: Columns = None,
    ) -> None:
        self.task = task
        self.truth = truth if isinstance(truth, LabelMatrix) else LabelMatrix.where(truth)
        self.chosen = chosen if isinstance(chosen, LabelMatrix) else LabelMatrix.where(chosen)
        self._hits = self.truth & self.chosen
        self._scores, self._columns = scores, columns
        self.ratings = ratings
        self.groups = np.arange(len(truth)) if groups is None else groups
        self.further_metrics: Mapping[str, Ratio] = {}

    @cached_property
    def ranking(self) -> np.ndarray:
        """Each row's best few labels, the best first."""
        return rank(self._scores, self._columns, DEEPEST_RANK)

    def of(self, chosen: LabelMatrix, ranking: np.ndarray) -> "Outcomes":
        """Other answers to the same rows."""
        ties = np.zeros(ranking.shape)
        return Outcomes(self.task, self.truth, chosen, ties, self.ratings, self.groups, ranking)

    def of_guessing(self, label_rows: np.ndarray) -> "Outcomes":
        """The commonest label as the answer to every row."""
        rows = np.arange(len(self.truth))
        ranking = rank(label_rows[None], None, self.ranking.shape[1]).repeat(len(rows), axis=0)
        return self.of(LabelMatrix(rows, ranking[:, 0], self.truth.shape), ranking)

    def metrics(self) -> dict[str, float]:
        weighted = self._weighted_metrics(np.ones((1, len(self.truth)), dtype=np.float32))
        return {name: float(values[0]) for name, values in weighted.items()}

    @cached_property
    def resampled(self) -> dict[str, np.ndarray]:
        return self.resample(_RESAMPLES)

    def resample(self, count: int) -> dict[str, np.ndarray]:
        """Each metric on resampled rows. Outcomes of the same rows get the same resamples."""
        distinct, group_of = np.unique(self.groups, return_inverse=True)
        generator, groups = np.random.default_rng(0), len(distinct)
        rounds = []
        for _ in range(count // _RESAMPLES_AT_ONCE):
            draws = generator.integers(groups, size=(_RESAMPLES_AT_ONCE, groups))
            weights = np.array([np.bincount(draw, minlength=groups) for draw in draws], np.float32)
            rounds.append(self._weighted_metrics(weights[:, group_of]))
        return {name: np.concatenate([each[name] for each in rounds]) for name in rounds[0]}

    def per_label(self) -> dict[str, np.ndarray]:
        hits, support, predicted = (it.label_sizes for it in (self._hits, self.truth, self.chosen))
        return {
            "precision": _ratio(hits, predicted),
            "recall": _ratio(hits, support),
            "f1": _ratio(2 * hits, support + predicted),
            "rows": support.astype(int),
        }

    def _tally(self, weights: np.ndarray) -> list[np.ndarray]:
        """Sum the weights of the hits, true and chosen labels. Labels with none are left out."""
        is_present = self.truth.label_sizes + self.chosen.label_sizes > 0
        places, present = is_present.cumsum() - 1, int(is_present.sum())
        tallies = []
        for each in (self._hits, self.truth, self.chosen):
            columns = places[each.columns]
            sums = [np.bincount(columns, row[each.rows], present) for row in weights]
            tallies.append(np.array(sums, dtype=float))
        return tallies

    def _weighted_metrics(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        """weights is (resamples, rows), and each metric comes back as (resamples,)."""
        hits, support, predicted = self._tally(weights)
        # Means over labels leave out those that have nothing to be scored on.
        macro_f1 = _mean_where(_ratio(2 * hits, support + predicted), support + predicted > 0)
        micro_f1 = _ratio(2 * hits.sum(axis=1), (support + predicted).sum(axis=1))
        further = {
            name: _ratio(weights @ above, weights @ below)
            for name, (above, below) in self.further_metrics.items()
        }
        if self.task == "multi":
            tagged = weights * (self.truth.row_sizes > 0)
            ranking = {
                name: _ratio(tagged @ values, tagged.sum(axis=1))
                for name, values in self._ranking_by_row.items()
            }
            return {**ranking, "micro_f1": micro_f1, "macro_f1": macro_f1, **further}
        return {
            "macro_f1": macro_f1,
            "balanced_accuracy": _mean_where(_ratio(hits, support), support > 0),
            "accuracy": micro_f1,  # The same thing, where each row has one label.
            **self._rating_metrics(weights),
            **further,
        }

    @cached_property
    def _ranking_by_row(self) -> dict[str, np.ndarray]:
        """With fewer labels than k, the top k is all of them."""
        is_hit = self.truth.dense(self.ranking).astype(float)
        by_row = {f"p_at_{k}": is_hit[:, :k].mean(axis=1) for k in _PRECISION_AT}
        discounts = 1 / np.log2(np.arange(DEEPEST_RANK) + 2)
        gains = is_hit * discounts[: is_hit.shape[1]]
        ideal_gains = (np.arange(DEEPEST_RANK) < self.truth.row_sizes[:, None]) * discounts
        for k in _NDCG_AT:
            by_row[f"ndcg_at_{k}"] = _ratio(gains[:, :k].sum(1), ideal_gains[:, :k].sum(1))
        return by_row

    def _rating_metrics(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        if self.ratings is None:
            return {}
        true, given = self.truth.dense() @ self.ratings, self.chosen.dense() @ self.ratings

        def mean(values: np.ndarray) -> np.ndarray:
            return weights @ values / weights.sum(axis=1)

        squared_error = mean((true - given) ** 2)
        by_chance = mean(true**2) + mean(given**2) - 2 * mean(true) * mean(given)
        return {
            "mean_absolute_error": mean(abs(true - given)),
            "quadratic_kappa": _ratio(by_chance - squared_error, by_chance),
        }


def inverse_propensities(label_counts: np.ndarray, texts: int) -> np.ndarray:
    """A rare label is likelier to have been left off, so a hit on it counts for more."""
    return 1 + (np.log(max(texts, 3)) - 1) * (_B + 1) ** _A * (label_counts + _B) ** -_A


def wilson_interval(
    hits: np.ndarray, rows: np.ndarray | float, z: float
) -> tuple[np.ndarray, np.ndarray]:
    """Bounds on a proportion, `z` standard errors to each side. They hold at 0% and 100% too."""
    centre, spread = hits + z**2 / 2, z * np.sqrt(hits * (1 - hits / rows) + z**2 / 4)
    return (centre - spread) / (rows + z**2), (centre + spread) / (rows + z**2)


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Divide, with 0 where there is nothing to divide by."""
    return np.divide(numerator, denominator, out=np.zeros(numerator.shape), where=denominator > 0)


def _mean_where(values: np.ndarray, counted: np.ndarray) -> np.ndarray:
    return _ratio((values * counted).sum(axis=1), counted.sum(axis=1))
