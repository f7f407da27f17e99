"""Fit the linear model with dense weights: choose its kind and C on a sample, then fit all rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse

from lgda_core.calibration.blending import calibrated_loss
from lgda_core.calibration.holdout import Holdout
from lgda_core.deadline import NO_DEADLINE, Deadline
from lgda_core.labels import Labelling, one_hot
from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.models.sparse.linear import Linear
from lgda_core.progress import Progress, no_progress
from lgda_core.stage_reports import MemberReport
from lgda_core.text.ngrams import FOR_DOCUMENTS
from lgda_core.training.sparse.ngrams import fit_features, sample_rows, to_matrix
from lgda_core.training.sparse.svm import Svms, sum_of_thresholds, through_stack

# These bound the model's file, to about 50 MB, and the memory of fitting it.
_MOST_WEIGHTS, _MOST_FEATURES, _MOST_TOKENS = 24_000_000, 1_000_000, 16_000_000
_TOKENS_IN_SEARCH, _TOKENS_IN_STACK, _FEWEST_TOKENS_IN_A_HURRY = 1_200_000, 4_000_000, 100_000
_REPEATS_IN_DOCUMENT = 4  # A long text repeats its words, and so costs less than its length.
_COSTS = (0.05, 0.15, 0.4, 1.0, 3.0)  # The SVMs' C.
_FIRST_COST = 0.4
# Documents with many labels are too few for a few probes to choose C, and a high C suits them.
_FOR_DOCUMENTS = MemberReport(c=2.0, ordered=False)
_COST_BY_ROWS = -0.25  # The best C goes with about this power of the number of rows.
# With more labels than this, a few of them choose C for all.
_MOST_PROBES = 12
_MOST_ORDERED_LABELS = 11
# Fewer validation rows than this would find an order among labels that are no ratings by chance.
_FEWEST_ROWS_TO_FIND_ORDER = 100
_FEWEST_ROWS_TO_STACK = 50
# Seconds for each token to become features and to pass through one SVM, and a probe label's fits.
_FEATURES_TIME, _SVM_TIME, _FITS_A_PROBE = 6e-7, 2e-7, 7


@dataclass(frozen=True)
class _Trial:
    cost: float
    weight: np.ndarray
    loss: float


def fit_linear(
    train: EncodedTexts,
    labelling: Labelling,
    validation: EncodedTexts,
    holdout: Holdout,
    progress: Progress = no_progress,
    chosen: MemberReport | None = None,
    ngram_kind: int = 0,
    deadline: Deadline = NO_DEADLINE,
) -> tuple[Linear, MemberReport]:
    """Give the model and what was chosen for it. With `chosen`, the validation rows choose nothing.

    With an `ngram_kind` the texts are the ids of hashed n-grams, and otherwise the ids of words.
    """
    labels, repeats = holdout.labels, _REPEATS_IN_DOCUMENT if ngram_kind == FOR_DOCUMENTS else 1
    wanted = min(math.ceil(train.lengths.sum() / repeats), _MOST_TOKENS)
    tokens, searched = _affordable_tokens(wanted, len(labels), deadline.budget())
    is_cut_short = tokens < wanted or searched < min(wanted, _TOKENS_IN_SEARCH)
    rows = sample_rows(train.lengths, tokens * repeats)
    most_features = min(_MOST_FEATURES, _MOST_WEIGHTS // len(labels))
    tfidf = fit_features(train, rows, most_features, ngram_kind)
    truth = one_hot([labelling[row] for row in rows], labels)
    svms = Svms(to_matrix(tfidf, train, rows), truth, holdout)
    sample = svms.take(sample_rows(train.lengths[rows], searched * repeats))

    if not chosen and ngram_kind == FOR_DOCUMENTS and len(labels) > _MOST_PROBES:
        chosen = _FOR_DOCUMENTS
    if chosen:
        cost, ordered, weight = chosen["c"], chosen["ordered"], None
    else:
        held_out = to_matrix(tfidf, validation, np.flatnonzero(holdout.usable))
        best, ordered = _Search(sample, held_out, holdout).run()
        cost = best.cost * _cost_ratio(svms, sample)
        weight = best.weight if sample is svms else None
    if ordered:
        order = sample.likely_order()
        if is_cut_short:
            stack = sum_of_thresholds(order)
        else:
            stack = _fit_stack(svms, train.lengths[rows], cost, order)
        weight = through_stack(svms.thresholds(cost, order, progress), stack)
    elif weight is None or weight.shape[1] < len(labels):
        weight = svms.one_against_rest(cost, np.arange(len(labels)), progress)

    weights = torch.from_numpy(weight)
    mark = torch.tensor(ngram_kind) if ngram_kind else None
    model = Linear(tfidf=tfidf, weight=weights[:-1].half(), bias=weights[-1].clone(), hashed=mark)
    report = MemberReport(features=len(tfidf.keys) - 1, rows=len(rows), c=cost, ordered=ordered)
    report["parameters"] = model.weight.numel()
    if is_cut_short:
        report["cut_short"] = f"learnt from {len(rows):,} of {len(train):,} rows"
    return model, report


class _Search:
    def __init__(self, svms: Svms, held_out: sparse.csr_array, holdout: Holdout) -> None:
        self._svms, self._held_out, self._holdout = svms, held_out, holdout
        self._probes = _probe_labels(svms.truth.sum(axis=0))

    def run(self) -> tuple[_Trial, bool]:
        """Give the best trial, and whether it is ordinal."""
        svms, holdout = self._svms, self._holdout
        best = self._search_cost(lambda cost: svms.one_against_rest(cost, self._probes))
        is_scale = holdout.task == "single" and 2 < len(holdout.labels) <= _MOST_ORDERED_LABELS
        can_tell = holdout.ratings is not None or len(holdout.truth) >= _FEWEST_ROWS_TO_FIND_ORDER
        if not (is_scale and can_tell):
            return best, False
        order = svms.likely_order()
        sums = sum_of_thresholds(order)
        ordinal = self._search_cost(lambda cost: through_stack(svms.thresholds(cost, order), sums))
        return (ordinal, True) if ordinal.loss < best.loss else (best, False)

    def _search_cost(self, fit: Callable[[float], np.ndarray]) -> _Trial:
        """From a middling C, go on in whichever direction lowers the validation loss."""

        def attempt(cost: float) -> _Trial:
            weight = fit(cost)
            return _Trial(cost, weight, self._loss(weight))

        best, middle = attempt(_FIRST_COST), _COSTS.index(_FIRST_COST)
        for further in (_COSTS[middle - 1 :: -1], _COSTS[middle + 1 :]):
            for cost in further:
                trial = attempt(cost)
                if trial.loss >= best.loss:
                    break
                best = trial
            if best.cost != _FIRST_COST:
                break
        return best

    def _loss(self, weight: np.ndarray) -> float:
        logits, holdout = self._held_out @ weight[:-1] + weight[-1], self._holdout
        # A softmax needs all the labels, so a subset is scored with a sigmoid for each.
        task = holdout.task if len(self._probes) == len(holdout.labels) else "multi"
        return calibrated_loss(logits, holdout.truth[:, self._probes], task)


def _fit_stack(svms: Svms, lengths: np.ndarray, cost: float, order: np.ndarray) -> np.ndarray:
    sample = svms.take(sample_rows(lengths, _TOKENS_IN_STACK))
    if sample.truth.sum(axis=0).min() < _FEWEST_ROWS_TO_STACK:
        return sum_of_thresholds(order)
    return sample.stack_thresholds(cost / _cost_ratio(svms, sample), order)


def _cost_ratio(svms: Svms, sample: Svms) -> float:
    return (len(svms.truth) / len(sample.truth)) ** _COST_BY_ROWS


def _probe_labels(label_rows: np.ndarray) -> np.ndarray:
    """The labels on which C is chosen: all if they are few, or some of the commoner half."""
    if len(label_rows) <= _MOST_PROBES:
        return np.arange(len(label_rows))
    places = np.linspace(0, len(label_rows) // 2, _MOST_PROBES // 2).astype(int)
    return np.argsort(-label_rows, kind="stable")[places]


def _affordable_tokens(wanted: int, labels: int, seconds: float) -> tuple[int, int]:
    """Give the tokens for the final fit and for the search, which gets a third of the time."""
    in_search = _SVM_TIME * _FITS_A_PROBE * min(labels, _MOST_PROBES)
    searched = min(wanted, _TOKENS_IN_SEARCH)
    in_fit = _FEATURES_TIME + _SVM_TIME * labels
    if searched * in_search + wanted * in_fit <= seconds:
        return wanted, searched
    searched = min(searched, max(_FEWEST_TOKENS_IN_A_HURRY, int(seconds / 3 / in_search)))
    affordable = int((seconds - searched * in_search) / in_fit)
    return min(wanted, max(searched, affordable)), searched
