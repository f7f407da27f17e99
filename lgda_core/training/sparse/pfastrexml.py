"""Fit PfastreXML (Jain, Prabhu and Varma, 2016): trees that split texts by their labels."""

import warnings
from dataclasses import dataclass, field

import numpy as np
import torch
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from lgda_core.calibration.blending import calibrate_scores
from lgda_core.metrics import inverse_propensities
from lgda_core.models.sparse.forest import NO_CHILD, Forest
from lgda_core.training.job import FitJob
from lgda_core.training.sparse.features import Features
from lgda_core.training.sparse.ngrams import to_matrix

_MOST_TEXTS_IN_LEAF, _MOST_LABELS_IN_LEAF = 10, 100
_LEAST_GAIN = 1e-6
_RANKS_THAT_CALIBRATE = 10


@dataclass
class Node:
    children: list[int] = field(default_factory=lambda: [NO_CHILD, NO_CHILD])
    bias: float = 0.0
    # An inner node's features with their weights, or a leaf's labels with their scores.
    indices: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    values: np.ndarray = field(default_factory=lambda: np.empty(0))

    @property
    def is_leaf(self) -> bool:
        return self.children[0] == NO_CHILD


def fit_pfastrexml(features: Features, job: FitJob) -> Forest:
    settings, holdout = job.data.settings, job.holdout()
    matrix = to_matrix(features.tfidf, features.train, np.arange(len(features.train)))
    counts = features.truth.sum(axis=0)
    weighted = (features.truth * inverse_propensities(counts, matrix.shape[0])).tocsr()
    nodes: list[Node] = []
    roots = []
    for number in range(settings.model.learners):
        roots.append(len(nodes))
        _grow(nodes, matrix, weighted, np.random.default_rng([settings.train.seed, number]))
        job.progress(number + 1, settings.model.learners, "trees")

    forest = Forest(
        tfidf=features.tfidf,
        roots=torch.tensor(roots),
        centroids=torch.from_numpy((matrix.T @ features.truth).toarray() / counts.clip(min=1)),
        label_shares=features.label_shares,
        calibration=torch.tensor([1.0, 0.0]),
        **_pack(nodes, matrix.shape[1]),
    )
    scores = forest.score_texts(features.validation)[holdout.usable]
    top = np.argsort(-scores, axis=1)[:, :_RANKS_THAT_CALIBRATE]
    cases = (np.take_along_axis(each, top, axis=1).ravel() for each in (scores, holdout.truth))
    forest.calibration = torch.tensor(calibrate_scores(*cases))
    return forest


def _grow(
    nodes: list[Node],
    matrix: sparse.csr_array,
    weighted: sparse.csr_array,
    generator: np.random.Generator,
) -> None:
    nodes.append(Node())
    waiting = [(nodes[-1], np.arange(matrix.shape[0]))]
    while waiting:
        node, rows = waiting.pop()
        labels, goes_right = weighted[rows], np.zeros(len(rows), dtype=bool)
        if len(rows) > _MOST_TEXTS_IN_LEAF:
            goes_right = _fit_split(node, matrix[rows], choose_sides(labels, generator), generator)
        if goes_right.all() or not goes_right.any():
            mean = labels.mean(axis=0)
            best = np.argsort(-mean, kind="stable")[:_MOST_LABELS_IN_LEAF]
            node.indices = best[mean[best] > 0]
            node.values = mean[node.indices]
            continue
        node.children = [len(nodes), len(nodes) + 1]
        nodes += [Node(), Node()]
        waiting += [(nodes[-2], rows[~goes_right]), (nodes[-1], rows[goes_right])]


def choose_sides(labels: sparse.csr_array, generator: np.random.Generator) -> np.ndarray:
    """Split the texts: each side ranks the labels, and a text joins the side of higher DCG."""
    is_right, mean_gain = generator.random(labels.shape[0]) < 0.5, -np.inf
    while True:
        totals = labels.T @ np.stack([~is_right, is_right], axis=1).astype(float)
        ranks = np.argsort(np.argsort(-totals, axis=0, kind="stable"), axis=0) + 1
        gains = labels @ ((totals > 0) / np.log2(1 + ranks))  # (texts, 2)
        is_right = np.where(gains[:, 0] == gains[:, 1], is_right, gains[:, 1] > gains[:, 0])
        before, mean_gain = mean_gain, gains.max(axis=1).mean()
        if mean_gain - before < _LEAST_GAIN:
            return is_right


def _fit_split(
    node: Node, texts: sparse.csr_array, is_right: np.ndarray, generator: np.random.Generator
) -> np.ndarray:
    """Fit the node's sparse hyperplane to the sides, and return where it sends each text."""
    if is_right.all() or not is_right.any() or not texts.nnz:
        return np.zeros_like(is_right)
    # Deep nodes see few words, and the solver's time grows with the number of columns.
    present, columns = np.unique(texts.indices, return_inverse=True)
    narrow = sparse.csr_array((texts.data, columns.astype(np.int32), texts.indptr))
    share = is_right.mean()
    classifier = LogisticRegression(
        l1_ratio=1,
        solver="liblinear",
        tol=0.01,
        class_weight={False: 1 / (1 - share), True: 1 / share},
        random_state=int(generator.integers(2**31)),
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        weights = classifier.fit(narrow, is_right).coef_[0]
    node.indices, node.values = present[weights != 0].astype(np.int64), weights[weights != 0]
    node.bias = float(classifier.intercept_[0])
    return narrow @ weights + node.bias > 0


def _pack(nodes: list[Node], features: int) -> dict[str, torch.Tensor]:
    inner = [(number, node) for number, node in enumerate(nodes) if not node.is_leaf]
    leaves = [node for node in nodes if node.is_leaf]
    sizes = [len(node.indices) if node.is_leaf else 0 for node in nodes]

    def joined(arrays: list) -> torch.Tensor:
        return torch.from_numpy(np.concatenate(arrays))

    return {
        "children_of": torch.tensor([node.children for node in nodes]),
        "biases": torch.tensor([node.bias for node in nodes]),
        "weight_keys": joined(
            [[-1], *(number * features + node.indices for number, node in inner)]
        ),
        "weights": joined([[0.0], *(node.values for _, node in inner)]).float(),
        "leaf_starts": torch.tensor([0, *sizes]).cumsum(dim=0),
        "leaf_labels": joined([node.indices for node in leaves]),
        "leaf_scores": joined([node.values for node in leaves]).float(),
    }
