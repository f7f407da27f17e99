"""Fit the linear model, which runs on the CPU whatever the device."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import torch

from lgda_core.calibration.blending import calibrated_loss
from lgda_core.labels import Labelling
from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.models.scoring import Scorer
from lgda_core.models.sparse.linear import Linear
from lgda_core.models.sparse.passages import PassageLinear
from lgda_core.plan.members import has_documents, has_sparse_weights, is_small
from lgda_core.stage_reports import MemberReport
from lgda_core.text.ngrams import FOR_DOCUMENTS, FOR_FEW_ROWS, WORDS, WORDS_AND_PARTS, ngram_ids
from lgda_core.training.job import FitJob
from lgda_core.training.sparse.linear import fit_linear
from lgda_core.training.sparse.many_labels import fit_sparse_linear
from lgda_core.training.sparse.ngrams import to_matrix
from lgda_core.training.sparse.passages import best_passages, fit_finder
from lgda_core.training.sparse.word_parts import parts_help

_WITHOUT_LABELS = MemberReport(c=1.0, ordered=False)
# A document usually mentions its subjects. Its cosine with a label's name, times this, is added to
# the label's logit: as one row among the others, the name gets too little weight.
_WEIGHT_OF_NAME = 6.0
_BIAS_OF_HEADING = -40.0  # So low that neither its name nor another member makes it the answer.
# What a model of passages costs, in seconds for each token of the documents.
_PASSAGES_TIME = 1.5e-6


class _Fitted(NamedTuple):
    model: Scorer
    report: MemberReport
    validation: EncodedTexts


def fit(job: FitJob) -> MemberReport:
    job = replace(job, device=torch.device("cpu"))
    if job.first_fold:
        fitted = _fit(job, job.first_fold["ngram_kind"], job.first_fold["by_passage"])
    else:
        fitted = _fit(job, _choose_ngrams(job), by_passage=False)
        if _may_read_passages(job):
            fitted = min(fitted, _fit(job, 0, by_passage=True), key=lambda it: _loss(it, job))
    job.save(fitted.model, fitted.validation)
    return fitted.report


def _fit(job: FitJob, kind: int, by_passage: bool) -> _Fitted:
    data, holdout = job.data, job.holdout()
    guesses = job.read_guesses() if kind else []
    train, labelling = _training_rows(job, kind, guesses)
    validation = read = _encode(job, data.validation.tokens(), kind, "validation")
    if by_passage:
        finder = fit_finder(train, labelling, len(data.vocabulary))
        train, read = best_passages(finder, train), best_passages(finder, validation)

    chosen = job.first_fold if data.dataset.is_labelled else _WITHOUT_LABELS
    given = (train, labelling, read, holdout, job.progress, chosen, kind, job.deadline)
    if has_sparse_weights(len(holdout.labels)):
        linear, report = fit_sparse_linear(*given, data.scheme.parent_numbers(holdout.labels))
    else:
        linear, report = fit_linear(*given)
        if kind == FOR_DOCUMENTS:
            _favour_names(linear, train, first_name=len(data.train.labels))
    linear.bias[data.scheme.headings(data.label_counts)] = _BIAS_OF_HEADING
    report["ngram_kind"], report["by_passage"] = kind, by_passage
    if guesses:
        report["guessed_rows"] = len(guesses)
    model = PassageLinear(finder=finder, reader=linear) if by_passage else linear
    return _Fitted(model, report, validation)


def _training_rows(job: FitJob, kind: int, guesses: Labelling) -> tuple[EncodedTexts, Labelling]:
    """Each label's own words are one more row, and so is each of a teacher's guesses."""
    data = job.data
    batches = [data.train.tokens() if kind else data.train.coded_tokens()]
    labelling = list(data.train.labels)
    if kind or 0 in data.label_counts.values():
        names = data.tokenizer.tokenize(data.label_texts())
        batches.append(iter([pa.array(names, pa.list_(pa.string()))]))
        labelling += [[label] for label in data.label_counts]
    if guesses and data.unlabelled:
        batches.append(data.unlabelled.tokens())
        labelling += guesses
    return _encode(job, chain(*batches), kind, "train"), labelling


def _favour_names(linear: Linear, train: EncodedTexts, first_name: int) -> None:
    names = to_matrix(linear.tfidf, train, first_name + np.arange(linear.num_labels)).tocoo()
    linear.weight[names.col, names.row] += _WEIGHT_OF_NAME * torch.from_numpy(names.data)


def _may_read_passages(job: FitJob) -> bool:
    size = job.data.size
    if not (has_documents(size) and job.data.dataset.is_labelled):
        return False
    has_time = _PASSAGES_TIME * size.tokens < job.deadline.budget()
    return has_time and not has_sparse_weights(size.labels)


def _loss(fitted: _Fitted, job: FitJob) -> float:
    holdout = job.holdout()
    logits = fitted.model.score_texts(fitted.validation)[holdout.usable]
    return calibrated_loss(logits, holdout.truth, holdout.task)


def _choose_ngrams(job: FitJob) -> int:
    """Give the kind of hashed n-grams to read, or 0 for the vocabulary's words."""
    data, characters = job.data, job.data.settings.auto.characters
    is_sparse = has_sparse_weights(data.size.labels)
    if characters is False:
        return 0
    if characters is True:
        has_few_rows = is_small(data.size.rows, data.size.labels)
        return FOR_FEW_ROWS if has_few_rows and not is_sparse else WORDS_AND_PARTS
    if has_documents(data.size):
        return FOR_DOCUMENTS
    if parts_help(data.train, data.validation, data.vocabulary):
        return WORDS_AND_PARTS
    # The vocabulary lacks the rare words that mark rare labels.
    return WORDS if is_sparse else 0


def _encode(job: FitJob, batches: Iterable[pa.Array], kind: int, name: str) -> EncodedTexts:
    data, file = job.data, job.scratch / f"{name}-{kind}.ids"
    most = data.settings.model.max_tokens
    if not kind:
        return EncodedTexts.from_tokens(batches, data.vocabulary, most, file, job.device)
    ids = ([ngram_ids(text[:most], kind) for text in batch.to_pylist()] for batch in batches)
    return EncodedTexts.from_batches(ids, file, job.device)
