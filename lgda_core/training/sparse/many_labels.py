"""Fit the linear model with sparse weights, for labels too many to give each every feature."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
import torch
from scipy import sparse

from lgda_core.calibration.holdout import Holdout
from lgda_core.deadline import NO_DEADLINE, Deadline
from lgda_core.label_matrix import LabelMatrix
from lgda_core.labels import Labelling
from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.models.sparse.linear import Linear, SparseLinear
from lgda_core.progress import Progress, no_progress
from lgda_core.stage_reports import MemberReport
from lgda_core.training.sparse.hard_negatives import COST, fit_weights
from lgda_core.training.sparse.ngrams import fit_features, sample_rows, to_matrix
from lgda_core.vectors.label_graph import label_matrix

# These bound the memory of the fit, to about 3 GB.
_MOST_FEATURES, _MOST_IDS = 4_000_000, 60_000_000
_FEWEST_IDS_IN_A_HURRY, _SECONDS_AN_ID = 100_000, 4e-6
# Common features would bring in negatives that the search for them skips. This damps them.
_IDF_POWER = 1.5
_FAINT_SCORE = 0.0125  # A label with less is hardly likelier than any other.
# What the validation rows choose among: the power of a label's share of rows that divides its
# score, and the shares of its children's and its parent's scores that are added.
_RARITY_POWERS, _TREE_SHARES = (0.0, 0.05, 0.1), ((0.0, 0.0), (0.2, 0.0), (0.0, 0.1), (0.2, 0.1))
_FEWEST_ROWS_TO_CHOOSE, _MOST_ROWS_TO_CHOOSE = 100, 2_000


def fit_sparse_linear(
    train: EncodedTexts,
    labelling: Labelling,
    validation: EncodedTexts,
    holdout: Holdout,
    progress: Progress = no_progress,
    chosen: MemberReport | None = None,
    ngram_kind: int = 0,
    deadline: Deadline = NO_DEADLINE,
    parents: Sequence[int] = (),
) -> tuple[Linear, MemberReport]:
    """As `fit_linear`. `parents` gives the number of each label's parent in a tree, or -1."""
    wanted = min(int(train.lengths.sum()), _MOST_IDS)
    affordable = max(_FEWEST_IDS_IN_A_HURRY, deadline.budget() / _SECONDS_AN_ID)
    rows = sample_rows(train.lengths, int(min(wanted, affordable)))
    tfidf = fit_features(train, rows, _MOST_FEATURES, ngram_kind)
    tfidf.idf = tfidf.idf**_IDF_POWER
    truth = label_matrix([labelling[row] for row in rows], holdout.labels)
    weight = fit_weights(to_matrix(tfidf, train, rows), truth, progress)

    mixer = _Mixer(holdout.label_shares, parents)
    mixing = chosen.get("mixing", [0.0] * 3) if chosen else [0.0] * 3
    if not chosen and len(holdout.true_labels) >= _FEWEST_ROWS_TO_CHOOSE:
        held_out = to_matrix(
            tfidf, validation, np.flatnonzero(holdout.usable)[:_MOST_ROWS_TO_CHOOSE]
        )
        mixing = mixer.choose(held_out @ weight, holdout.true_labels)
    # A score of 0 gets the log-odds of a blind guess, and one of a half gets even odds.
    blind = math.log(len(holdout.labels))
    weight = weight @ (mixer.matrix(*mixing) / _FAINT_SCORE)
    model = SparseLinear(
        tfidf=tfidf,
        starts=torch.from_numpy(weight.indptr).long(),
        columns=torch.from_numpy(weight.indices).int(),
        weight=torch.from_numpy(weight.data).half(),
        slope=torch.tensor(blind / math.log1p(0.5 / _FAINT_SCORE)),
        # Of labels that score alike, as all do for an unknown word, the commoner comes first.
        bias=torch.from_numpy(0.01 * np.log(holdout.label_shares) - blind).float(),
        hashed=torch.tensor(ngram_kind) if ngram_kind else None,
    )
    report = MemberReport(features=len(tfidf.keys) - 1, rows=len(rows), c=COST, mixing=mixing)
    report["parameters"] = weight.nnz
    if affordable < wanted:
        report["cut_short"] = f"learnt from {len(rows):,} of {len(train):,} rows"
    return model, report


class _Mixer:
    """Linear changes of the labels' scores, which can be folded into the weights."""

    def __init__(self, label_shares: np.ndarray, parents: Sequence[int]) -> None:
        self._rarity = label_shares.mean() / label_shares
        numbers = np.array(parents, dtype=int)
        children = np.flatnonzero(numbers >= 0)
        entries = (np.ones(len(children)), (children, numbers[children]))
        self._to_parent = sparse.csr_array(entries, shape=(len(label_shares), len(label_shares)))

    def matrix(self, rarity: float, of_children: float, of_parent: float) -> sparse.csr_array:
        own = sparse.eye_array(len(self._rarity))
        in_tree = own + of_children * self._to_parent + of_parent * self._to_parent.T
        return sparse.csr_array(sparse.diags_array(self._rarity**rarity) @ in_tree, dtype="f")

    def choose(self, scores: sparse.csr_array, truth: LabelMatrix) -> list[float]:
        truth = truth.take(np.arange(scores.shape[0]))
        scores = scores.multiply(scores > _FAINT_SCORE)  # Most are fainter, and rank nowhere.

        def score(mixing: list[float]) -> float:
            return reciprocal_rank(scores @ self.matrix(*mixing), truth)

        shares = _TREE_SHARES if self._to_parent.nnz else _TREE_SHARES[:1]
        return max(([power, *each] for each, power in product(shares, _RARITY_POWERS)), key=score)


def reciprocal_rank(scores: sparse.csr_array, truth: LabelMatrix) -> float:
    """The mean over the true labels. One with no positive score counts as 0."""
    if not len(truth.rows):
        return 0.0
    own, rivals = scores[truth.rows, truth.columns], scores[truth.rows].tocoo()
    ranks = np.bincount(rivals.row, rivals.data >= own[rivals.row], minlength=len(own))
    return float(np.mean((own > 0) / ranks.clip(min=1)))
