"""Binary SVMs on one matrix of texts: one-vs-rest, or ordinal for ordered labels.

Each fit gives weights as (features and the bias, columns).
"""

import warnings

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.svm import LinearSVC

from lgda_core.calibration.holdout import Holdout
from lgda_core.progress import Progress, no_progress

_FOLDS = 3
# A margin times this is about a log-odds, which is what the priors of a blend expect.
_MARGIN_TO_LOGIT = 3.0
# On a matrix with more entries, a few passes of averaged SGD reach liblinear's validation loss.
# They take half the time, and a sixth of the memory.
_MOST_ENTRIES_FOR_LIBLINEAR, _SGD_PASSES = 4_000_000, 5


class Svms:
    def __init__(self, matrix: sparse.csr_array, truth: np.ndarray, holdout: Holdout) -> None:
        self._matrix, self.truth, self._holdout = matrix, truth, holdout
        self._texts_with = _count_texts(matrix)
        self._mean_squares = _with_values(matrix, matrix.data**2).sum(axis=0) / len(truth)

    def take(self, rows: np.ndarray) -> "Svms":
        if len(rows) == len(self.truth):
            return self
        return Svms(self._matrix[rows], self.truth[rows], self._holdout)

    def one_against_rest(
        self, cost: float, labels: np.ndarray, progress: Progress = no_progress
    ) -> np.ndarray:
        # A softmax compares the labels' margins, which unequal classes would put on unequal scales.
        balanced = self._holdout.task == "single"
        return self._fit_columns(self.truth[:, labels], cost, balanced, progress)

    def thresholds(
        self, cost: float, order: np.ndarray, progress: Progress = no_progress
    ) -> np.ndarray:
        """Fit one SVM for each threshold of the scale: is the text's label above it?"""
        is_above = self.truth @ sum_of_thresholds(order)[:-1].T > 0
        return self._fit_columns(is_above, cost, False, progress)

    def stack_thresholds(self, cost: float, order: np.ndarray) -> np.ndarray:
        """Fit a logistic regression to the thresholds' out-of-fold margins.

        A threshold at a rare end of the scale is poorly fitted, and the others then stand in.
        """
        margins = np.empty((len(self.truth), len(order) - 1))
        for fold in range(_FOLDS):
            is_out = np.arange(len(margins)) % _FOLDS == fold
            weight = self.take(np.flatnonzero(~is_out)).thresholds(cost, order)
            margins[is_out] = self._matrix[is_out] @ weight[:-1] + weight[-1]
        stacker = LogisticRegression(max_iter=500).fit(margins, self.truth.argmax(axis=1))
        return np.r_[stacker.coef_.T, [stacker.intercept_]].astype(np.float32)

    def likely_order(self) -> np.ndarray:
        """Order ratings by value, and other labels (low, medium, high) by their texts' words."""
        if self._holdout.ratings is not None:
            return np.argsort(self._holdout.ratings)
        rows = self.truth.sum(axis=0)[:, None]
        centres = (self._matrix.T @ self.truth.astype(np.float32)).T / np.maximum(rows, 1)
        offsets = centres - self._matrix.mean(axis=0)
        # The first principal axis. Weighting by rows keeps a rare label's noise from being it.
        weighted = offsets * np.sqrt(rows)
        axis = np.linalg.eigh(weighted @ weighted.T).eigenvectors[:, -1] @ weighted
        return np.argsort(offsets @ axis)

    def _fit_columns(
        self, targets: np.ndarray, cost: float, balanced: bool, progress: Progress
    ) -> np.ndarray:
        weight = np.empty((self._matrix.shape[1] + 1, targets.shape[1]), dtype=np.float32)
        progress(0, targets.shape[1], "")
        for column, is_positive in enumerate(targets.T):
            weight[:, column] = _MARGIN_TO_LOGIT * self._fit_margin(is_positive, cost, balanced)
            progress(column + 1, targets.shape[1], "")
        return weight

    def _fit_margin(self, is_positive: np.ndarray, cost: float, balanced: bool) -> np.ndarray:
        if is_positive.all() or not is_positive.any():
            return np.append(np.zeros(self._matrix.shape[1]), 1 if is_positive.any() else -1)
        scales = self._feature_scales(is_positive)
        values = scales.astype(np.float32)[self._matrix.indices]
        values *= self._matrix.data
        svm = self._solver(cost).set_params(class_weight="balanced" if balanced else None)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svm.fit(_with_values(self._matrix, values), is_positive)
        return np.append(svm.coef_[0] * scales, svm.intercept_)

    def _solver(self, cost: float) -> LinearSVC | SGDClassifier:
        if self._matrix.nnz <= _MOST_ENTRIES_FOR_LIBLINEAR:
            return LinearSVC(C=cost, dual=True, tol=0.1, max_iter=100, random_state=0)
        return SGDClassifier(
            "modified_huber",  # The squared hinge with a bounded gradient, which cannot diverge.
            alpha=1 / (cost * len(self.truth)),
            learning_rate="constant",
            eta0=min(cost, 1) / 2,  # On a row of norm 1, a step above a half would overshoot.
            average=len(self.truth),  # From the second pass on.
            max_iter=_SGD_PASSES,
            tol=None,
            random_state=0,
        )

    def _feature_scales(self, is_positive: np.ndarray) -> np.ndarray:
        """Scale features as NB-SVM does, by the root of their naive Bayes log-count ratio."""
        # The ratio's size is the same from either side, and the rarer is quicker to count.
        is_rarer = is_positive if is_positive.mean() < 0.5 else ~is_positive
        among_rarer = _count_texts(self._matrix[is_rarer])
        yes, no = among_rarer + 1, self._texts_with - among_rarer + 1
        squared = abs(np.log(yes / yes.sum()) - np.log(no / no.sum())) + 1e-6
        # Rows keep a mean squared norm of 1, so that C means the same for every SVM.
        return np.sqrt(squared / (self._mean_squares @ squared))


def sum_of_thresholds(order: np.ndarray) -> np.ndarray:
    """The plain stack: a label's logit is the sum of the margins of the thresholds below it."""
    is_below = np.arange(1, len(order) + 1)[:, None] <= np.argsort(order)
    return is_below.astype(np.float32)


def through_stack(thresholds: np.ndarray, stack: np.ndarray) -> np.ndarray:
    """Give the labels' weights. `stack` is (thresholds and the bias, labels)."""
    weight = thresholds @ stack[:-1]
    weight[-1] += stack[-1]
    return weight


def _count_texts(matrix: sparse.csr_array) -> np.ndarray:
    return _with_values(matrix, np.ones_like(matrix.data)).sum(axis=0).astype(np.float64)


def _with_values(matrix: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)
