"""Summarise finished runs as one row for each variant, with a paired test against the best."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lgda_core.evaluation.comparison.jobs import Job
from lgda_core.evaluation.results import Row
from lgda_core.settings.objectives import sign_of


@dataclass(frozen=True)
class Result:
    job: Job
    run_id: str
    metrics: dict[str, float]
    cost: dict[str, float]
    resampled: list[float]  # The compared metric on bootstrap samples of the test rows.
    test_rows: str  # A digest of the test rows: only runs with the same rows can be paired.


def summarise(results: Sequence[Result], metric: str) -> list[Row]:
    """Give a row for each variant, the best first."""
    groups = defaultdict(list)
    for result in results:
        groups[result.job.variant].append(result)

    def mean_loss(runs: list[Result]) -> float:
        return -sign_of(metric) * float(np.mean([run.metrics[metric] for run in runs]))

    ranked = sorted(groups.values(), key=mean_loss)
    return [_row(runs, ranked[0]) for runs in ranked]


def paired_p(ours: np.ndarray, best: np.ndarray) -> float:
    """Give a two-sided p-value, by a bootstrap over rows and seeds. Both are (seeds, samples)."""
    generator, resamples = np.random.default_rng(0), ours.shape[1]

    def over_drawn_seeds(scores: np.ndarray) -> np.ndarray:
        drawn = generator.integers(len(scores), size=scores.shape)
        return np.take_along_axis(scores, drawn, axis=0).mean(axis=0)

    # Rounded, so that a tie is not decided by the order of a sum.
    differences = (over_drawn_seeds(best) - over_drawn_seeds(ours)).round(9)
    rarer_side = min((differences <= 0).sum(), (differences >= 0).sum())
    return min(1.0, float(2 * (rarer_side + 1) / (resamples + 1)))


def _row(runs: list[Result], best: list[Result]) -> Row:
    first, p_value = runs[0], None
    if runs is not best and first.test_rows == best[0].test_rows:
        p_value = paired_p(*(np.array([run.resampled for run in each]) for each in (runs, best)))
    scores = {name: [run.metrics[name] for run in runs] for name in first.metrics}
    return {
        "variant": first.job.variant,
        "model": first.job.model,
        "settings": first.job.swept,
        "seeds": len(runs),
        "metrics": {name: float(np.mean(values)) for name, values in scores.items()},
        "spread": {
            name: float(np.std(values, ddof=1)) for name, values in scores.items() if len(runs) > 1
        },
        "p_value": p_value,
        "cost": {name: float(np.mean([run.cost[name] for run in runs])) for name in first.cost},
        "run_ids": [run.run_id for run in runs],
    }
