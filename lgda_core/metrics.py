"""The metrics of both tasks. Rows carry weights, so that a bootstrap is a few matrix products."""

from functools import cached_property

import numpy as np

from lgda_core.settings.schema import Task

_PRECISION_AT = (1, 3, 5)
_NDCG_AT = (3, 5)
_RESAMPLES, _RESAMPLES_AT_ONCE = 1_000, 50


class Outcomes:
    """What was true and what was predicted, as boolean matrices (rows, labels).

    `scores` covers the model's labels, which come first. Further columns are labels that the
    model never saw, and can only miss. `ratings` gives each column's value, if labels are ratings.
    Rows with equal `groups`, such as near-copies, are resampled together.
    """

    def __init__(
        self,
        task: Task,
        truth: np.ndarray,
        chosen: np.ndarray,
        scores: np.ndarray,
        ratings: np.ndarray | None = None,
        groups: np.ndarray | None = None,
    ) -> None:
        self.task = task
        self.truth = truth.astype(np.float32)
        self.chosen = chosen.astype(np.float32)
        self._hits = self.truth * self.chosen
        self.scores = scores
        self.ratings = ratings
        self.groups = np.arange(len(truth)) if groups is None else groups

    def of(self, chosen: np.ndarray, scores: np.ndarray) -> "Outcomes":
        """Other answers to the same rows."""
        return Outcomes(self.task, self.truth, chosen, scores, self.ratings, self.groups)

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
        hits, support, predicted = self._tally(np.ones(len(self.truth), dtype=np.float32))
        return {
            "precision": _ratio(hits, predicted),
            "recall": _ratio(hits, support),
            "f1": _ratio(2 * hits, support + predicted),
            "rows": support.astype(int),
        }

    def _tally(self, weights: np.ndarray) -> list[np.ndarray]:
        return [(weights @ each).astype(float) for each in (self._hits, self.truth, self.chosen)]

    def _weighted_metrics(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        """weights is (resamples, rows), and each metric comes back as (resamples,)."""
        hits, support, predicted = self._tally(weights)
        # Means over labels leave out those that have nothing to be scored on.
        macro_f1 = _mean_where(_ratio(2 * hits, support + predicted), support + predicted > 0)
        micro_f1 = _ratio(2 * hits.sum(axis=1), (support + predicted).sum(axis=1))
        if self.task == "multi":
            tagged = weights * self.truth.any(axis=1)
            ranking = {
                name: _ratio(tagged @ values, tagged.sum(axis=1))
                for name, values in self._ranking_by_row.items()
            }
            return {**ranking, "micro_f1": micro_f1, "macro_f1": macro_f1}
        return {
            "macro_f1": macro_f1,
            "balanced_accuracy": _mean_where(_ratio(hits, support), support > 0),
            "accuracy": micro_f1,  # The same thing, where each row has one label.
            **self._rating_metrics(weights),
        }

    @cached_property
    def _ranking_by_row(self) -> dict[str, np.ndarray]:
        """With fewer labels than k, the top k is all of them."""
        deepest = max(*_PRECISION_AT, *_NDCG_AT)
        top = np.argsort(-self.scores, axis=1, kind="stable")[:, :deepest]
        is_hit = np.take_along_axis(self.truth, top, axis=1).astype(float)
        by_row = {f"p_at_{k}": is_hit[:, :k].mean(axis=1) for k in _PRECISION_AT}
        discounts = 1 / np.log2(np.arange(deepest) + 2)
        gains = is_hit * discounts[: is_hit.shape[1]]
        ideal_gains = (np.arange(deepest) < self.truth.sum(axis=1, keepdims=True)) * discounts
        for k in _NDCG_AT:
            by_row[f"ndcg_at_{k}"] = _ratio(gains[:, :k].sum(1), ideal_gains[:, :k].sum(1))
        return by_row

    def _rating_metrics(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        if self.ratings is None:
            return {}
        true, given = self.truth @ self.ratings, self.chosen @ self.ratings

        def mean(values: np.ndarray) -> np.ndarray:
            return weights @ values / weights.sum(axis=1)

        squared_error = mean((true - given) ** 2)
        by_chance = mean(true**2) + mean(given**2) - 2 * mean(true) * mean(given)
        return {
            "mean_absolute_error": mean(abs(true - given)),
            "quadratic_kappa": _ratio(by_chance - squared_error, by_chance),
        }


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
