"""Choose the texts that are most worth labelling: uncertain, varied, and covering every label."""

import warnings
from collections.abc import Iterable

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from lgda_core.label_matrix import Columns, probabilities_of, sum_by_label
from lgda_core.settings.schema import Task

# Clustering this many uncertain texts for each pick did best on validation rows. With fewer, the
# picks crowd on a few confusions.
_CANDIDATES_A_PICK = 10
_MOST_FOR_NEW_LABELS = 0.8  # Of the picks.


def measure_uncertainty(probabilities: np.ndarray, task: Task) -> np.ndarray:
    """Give 1 minus the margin between the two likeliest labels, or for the least certain tag."""
    if task == "multi":
        return 1 - 2 * abs(probabilities - 0.5).min(axis=1)
    second, first = np.sort(probabilities, axis=1)[:, -2:].T
    return 1 - (first - second)


def pick_to_label(
    probabilities: np.ndarray,
    vectors: np.ndarray,
    label_rows: Iterable[int],
    task: Task,
    count: int,
    columns: Columns = None,
) -> list[int]:
    """Give the numbers of up to `count` texts. `label_rows` counts each label's training rows.

    First comes the likeliest text of each label that has no row. The uncertain texts are then
    clustered, and each cluster gives its most central one (Zhdanov, 2019).
    """
    count, is_free = min(count, len(vectors)), np.ones(len(vectors), dtype=bool)
    counts = np.fromiter(label_rows, int)
    without_rows = np.flatnonzero(counts == 0)
    expected = sum_by_label(probabilities, columns, len(counts))
    # If there is no room for all, those that the texts seem to have most often go first.
    without_rows = without_rows[np.argsort(-expected[without_rows])]
    picks = []
    for label in without_rows[: round(_MOST_FOR_NEW_LABELS * count)]:
        own = probabilities_of(label, probabilities, columns)
        picks.append(int(np.argmax(np.where(is_free, own, -1))))
        is_free[picks[-1]] = False
    if not (wanted := count - len(picks)):
        return picks
    uncertainty = measure_uncertainty(probabilities, task)
    in_order = np.argsort(-uncertainty, kind="stable")
    candidates = in_order[is_free[in_order]][: _CANDIDATES_A_PICK * wanted]
    central = _central_texts(vectors[candidates], uncertainty[candidates] + 1e-6, wanted)
    return picks + candidates[central].tolist()


def _central_texts(vectors: np.ndarray, weights: np.ndarray, count: int) -> list[int]:
    """Give one text of each cluster, in the order of the texts."""
    k_means = KMeans(count, n_init=1, max_iter=20, random_state=0)
    # It warns if copies leave fewer distinct texts than clusters.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        clusters = k_means.fit_predict(vectors, sample_weight=weights)
    distances = np.linalg.norm(vectors - k_means.cluster_centers_[clusters], axis=1)
    central: dict[int, int] = {}
    for row in np.argsort(distances, kind="stable").tolist():
        central.setdefault(clusters[row], row)
    picks = sorted(central.values())
    return picks + np.setdiff1d(np.arange(len(vectors)), picks)[: count - len(picks)].tolist()
