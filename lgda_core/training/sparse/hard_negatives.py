"""One sparse weight vector for each of very many labels, in time that grows with the rows' labels.

A label's SVM sees its own rows, and as negatives only the rows most like them. Its score should be
1 for the former and at most 0 for the latter. There is no bias, so that a row which shares no word
with the label scores 0, and needs no place in the fit.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from lgda_core.formats.rows import batched
from lgda_core.progress import Progress

COST = 0.5
_PASSES, _NEGATIVES_A_ROW = 4, 4
# The fewest and the most further negatives of a label, and the budget of matrix entries for all.
_NEGATIVES, _ENTRIES = (100, 500), 150_000_000
# The search for negatives visits this many entries for each, times the root of the label's rows.
_SEARCHED = 160
# liblinear wants a margin of 1 on both sides. Dividing a negative row by this, and multiplying its
# cost by the square, gives it this margin instead.
_NEGATIVE_MARGIN = 0.001
# Weights under this share of their label's root mean square are dropped, which loses nothing.
_SMALLEST_WEIGHT = 0.7
# Labels share a call of liblinear, which is slow to start, as far as its cache allows.
_ENTRIES_AT_ONCE, _LABELS_AT_ONCE = 400_000, 64


@dataclass(frozen=True)
class _Problem:
    """One label's rows, the positive first, on only the features that they use."""

    values: np.ndarray
    columns: np.ndarray  # Places in `features`.
    row_sizes: np.ndarray
    positives: int
    features: np.ndarray


def fit_weights(
    matrix: sparse.csr_array, truth: sparse.csr_array, progress: Progress
) -> sparse.csr_array:
    """Give (features, labels). A label with one row, such as its name, gets it without a fit."""
    by_label, has_rows = truth.T.tocsr(), truth.sum(axis=0) > 1
    fitted = np.flatnonzero(has_rows)
    # As negatives, the names of a long label list would cancel the words that they share with
    # the labels that have rows.
    is_only_a_name = (truth @ ~has_rows > 0) & (truth @ has_rows == 0)
    rows = np.flatnonzero(~is_only_a_name)
    problems = _Sampler(matrix[rows], len(fitted)).problems(by_label[fitted][:, rows])
    weights: list[sparse.csr_array] = [by_label[~has_rows] @ matrix * (COST / (COST + 0.5))]
    done = 0
    for batch in batched(problems, _LABELS_AT_ONCE, _ENTRIES_AT_ONCE, lambda it: len(it.values)):
        weights.append(_solve(batch, matrix.shape[1]))
        done += len(batch)
        progress(done, len(fitted), "")
    order = np.argsort(np.r_[np.flatnonzero(~has_rows), fitted])
    return sparse.vstack(weights, format="csr")[order].T.tocsr()


class _Sampler:
    def __init__(self, matrix: sparse.csr_array, labels: int) -> None:
        affordable = _ENTRIES * matrix.shape[0] / max(1, labels * matrix.nnz)
        self._negatives = int(np.clip(affordable, *_NEGATIVES))
        self._matrix, self._by_feature = matrix, matrix.T.tocsr()
        self._texts_with = np.diff(self._by_feature.indptr)
        # The mean of all rows, with the weight of all, stands in for the negatives left out.
        self._mean = (matrix.sum(axis=0) / max(1, matrix.shape[0]) ** 0.5).astype(np.float32)
        self._slots = np.zeros(matrix.shape[1], dtype=np.int32)

    def problems(self, by_label: sparse.csr_array) -> Iterator[_Problem]:
        for start in range(0, by_label.shape[0], _LABELS_AT_ONCE):
            own = by_label[start : start + _LABELS_AT_ONCE]
            likeness = self._telling_features(own) @ self._by_feature
            for (positives, _), (rows, scores) in zip(_rows(own), _rows(likeness), strict=True):
                wanted = self._negatives + (1 + _NEGATIVES_A_ROW) * len(positives)
                if len(rows) > wanted:
                    rows = rows[np.argpartition(scores, -wanted)[-wanted:]]
                yield self._problem(positives, np.setdiff1d(rows, positives, assume_unique=True))

    def _telling_features(self, by_label: sparse.csr_array) -> sparse.csr_array:
        """Give each label's centroid, less the features that are too common to search by."""
        centroids = by_label @ self._matrix
        for (features, values), rows in zip(
            _rows(centroids), np.diff(by_label.indptr), strict=True
        ):
            costs = self._texts_with[features]
            order = np.argsort(-values / np.sqrt(costs))
            values[order[costs[order].cumsum() > _SEARCHED * self._negatives * rows**0.5]] = 0
        centroids.eliminate_zeros()
        return centroids

    def _problem(self, positives: np.ndarray, negatives: np.ndarray) -> _Problem:
        rows, slots = self._matrix[np.concatenate([positives, negatives])], self._slots
        # As np.unique would, but without a sort: one entry of each feature is the last to write.
        numbers, indices = np.arange(rows.nnz, dtype=np.int32), rows.indices.astype(np.intp)
        slots[indices] = numbers
        features = indices[slots[indices] == numbers]
        slots[features] = numbers[: len(features)]
        # In double precision, as scikit-learn would otherwise convert them and sort each row.
        values = np.concatenate([rows.data, self._mean[features]], dtype=np.float64)
        values[rows.indptr[len(positives)] :] *= 1 / _NEGATIVE_MARGIN
        columns = np.concatenate([slots[indices], numbers[: len(features)]])
        row_sizes = np.diff(rows.indptr, append=len(values))
        return _Problem(values, columns, row_sizes, len(positives), features)


def _solve(problems: list[_Problem], features: int) -> sparse.csr_array:
    """Give (labels, features). The problems share no weight, so one SVM solves them all."""
    starts = np.cumsum([0, *(len(each.features) for each in problems)])
    shifted = (it.columns + start for it, start in zip(problems, starts.tolist(), strict=False))
    ends = np.concatenate([[0], *(each.row_sizes for each in problems)]).cumsum(dtype=np.int32)
    entries = (np.concatenate([it.values for it in problems]), np.concatenate(list(shifted)), ends)
    matrix = sparse.csr_array(entries, shape=(len(ends) - 1, starts[-1] + 1))
    is_positive = np.concatenate([np.arange(len(it.row_sizes)) < it.positives for it in problems])
    costs = np.where(is_positive, 1, _NEGATIVE_MARGIN**2)
    svm = LinearSVC(C=COST, dual=True, fit_intercept=False, max_iter=_PASSES, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        svm.fit(matrix, is_positive, sample_weight=costs)

    values, sizes = svm.coef_[0, :-1].astype(np.float32), np.diff(starts)
    owners = np.repeat(np.arange(len(problems)), sizes)
    mean_squares = np.bincount(owners, values**2, len(problems)) / sizes.clip(min=1)
    values[values**2 < _SMALLEST_WEIGHT**2 * mean_squares[owners]] = 0
    columns = np.concatenate([each.features for each in problems]).astype(np.int32)
    weights = sparse.csr_array((values, columns, starts.astype(np.int32)), (len(sizes), features))
    weights.eliminate_zeros()
    return weights.copy()  # The original holds on to the memory of the zeros.


def _rows(matrix: sparse.csr_array) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield views of each row's columns and values."""
    ends = matrix.indptr[1:-1]
    return zip(np.split(matrix.indices, ends), np.split(matrix.data, ends), strict=True)
