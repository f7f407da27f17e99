"""The metrics of a tree of labels, and of very many tags."""

from itertools import zip_longest

import numpy as np

from lgda_core.label_matrix import MOST_LABELS_IN_FULL
from lgda_core.label_scheme import LabelScheme
from lgda_core.labels import Labelling
from lgda_core.metrics import Outcomes, Ratio, inverse_propensities
from lgda_core.prediction.card import ModelCard
from lgda_core.stage_reports import LevelScores


def further_metrics(card: ModelCard, labels: list[str], outcomes: Outcomes) -> dict[str, Ratio]:
    """`labels` names the columns of the outcomes."""
    metrics = {}
    if card.scheme.parents:
        hits, true, given = _count_by_level(card.scheme, labels, outcomes).sum(axis=1)
        metrics["hierarchical_f1"] = (2 * hits, true + given)
    if card.task == "multi" and len(card.label_counts) > MOST_LABELS_IN_FULL:
        counts = np.array([card.label_counts.get(label, 0) for label in labels])
        weights = inverse_propensities(counts, card.training_rows)
        metrics["psp_at_5"] = _weighted_precision(outcomes, weights)
    return metrics


def scores_by_level(
    scheme: LabelScheme, labels: list[str], outcomes: Outcomes
) -> list[LevelScores]:
    """Score the true and predicted labels' ancestors at each depth of the tree, from the top."""
    totals = _count_by_level(scheme, labels, outcomes).sum(axis=2).T.tolist()
    return [
        LevelScores(
            level=level,
            precision=hits / max(given, 1),
            recall=hits / true,
            f1=2 * hits / (true + given),
            true_labels=true,
        )
        for level, (hits, true, given) in enumerate(totals, start=1)
        if true
    ]


def _weighted_precision(outcomes: Outcomes, weights: np.ndarray) -> Ratio:
    """Give the weight of the true tags in each row's top five, and the most that it could be."""
    truth = outcomes.truth
    found = (truth.dense(outcomes.ranking) * weights[outcomes.ranking]).sum(axis=1)
    heaviest_first = weights[truth.columns][np.lexsort((-weights[truth.columns], truth.rows))]
    is_in_top = np.arange(len(truth.rows)) - np.searchsorted(truth.rows, truth.rows) < 5
    return found, np.bincount(truth.rows, heaviest_first * is_in_top, len(truth))


def _count_by_level(scheme: LabelScheme, labels: list[str], outcomes: Outcomes) -> np.ndarray:
    """Count the right, true and predicted nodes, as (3, levels, rows)."""

    def nodes_by_level(rows: Labelling) -> list[list[set[str]]]:
        levels = (zip_longest(*map(scheme.lineage, row)) for row in rows)
        return [[set(nodes) - {None} for nodes in row] for row in levels]

    true, given = (nodes_by_level(it.labelling(labels)) for it in (outcomes.truth, outcomes.chosen))
    counts = np.zeros((3, max(map(len, true + given), default=0), len(true)), dtype=int)
    none: set[str] = set()
    for row, levels in enumerate(zip(true, given, strict=True)):
        for level, (wanted, found) in enumerate(zip_longest(*levels, fillvalue=none)):
            counts[:, level, row] = len(wanted & found), len(wanted), len(found)
    return counts
