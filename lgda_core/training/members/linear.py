"""Fit the linear model, which runs on the CPU whatever the device."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import pyarrow as pa
import torch

from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.plan.members import has_documents, has_sparse_weights, is_small
from lgda_core.stage_reports import MemberReport
from lgda_core.text.ngrams import FOR_DOCUMENTS, FOR_FEW_ROWS, WORDS, WORDS_AND_PARTS, ngram_ids
from lgda_core.training.job import FitJob
from lgda_core.training.sparse.linear import fit_linear
from lgda_core.training.sparse.many_labels import fit_sparse_linear
from lgda_core.training.sparse.word_parts import parts_help

_WITHOUT_LABELS = MemberReport(c=1.0, ordered=False)


def fit(job: FitJob) -> MemberReport:
    """Each label's own words are one more row, and so is each of a teacher's guesses."""
    job, data = replace(job, device=torch.device("cpu")), job.data
    kind = job.first_fold["ngram_kind"] if job.first_fold else _choose_ngrams(job)
    batches = [data.train.tokens() if kind else data.train.coded_tokens()]
    labels, guesses = list(data.train.labels), job.read_guesses() if kind else []
    if kind or 0 in data.label_counts.values():
        names = data.tokenizer.tokenize(data.label_texts())
        batches.append(iter([pa.array(names, pa.list_(pa.string()))]))
        labels += [[label] for label in data.label_counts]
    if guesses and data.unlabelled:
        batches.append(data.unlabelled.tokens())
        labels += guesses
    train = _encode(job, chain(*batches), kind, "train")
    validation = _encode(job, data.validation.tokens(), kind, "validation")

    chosen = job.first_fold if data.dataset.is_labelled else _WITHOUT_LABELS
    given = (train, labels, validation, job.holdout(), job.progress, chosen)
    if has_sparse_weights(len(data.label_counts)):
        parents = data.scheme.parent_numbers(list(data.label_counts))
        model, report = fit_sparse_linear(*given, kind, job.deadline, parents)
    else:
        model, report = fit_linear(*given, kind, job.deadline)  # type: ignore[assignment]
    job.save(model, validation)
    report["ngram_kind"] = kind
    if guesses:
        report["guessed_rows"] = len(guesses)
    return report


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
    data, file = job.data, job.scratch / f"{name}.ids"
    most = data.settings.model.max_tokens
    if not kind:
        return EncodedTexts.from_tokens(batches, data.vocabulary, most, file, job.device)
    ids = ([ngram_ids(text[:most], kind) for text in batch.to_pylist()] for batch in batches)
    return EncodedTexts.from_batches(ids, file, job.device)
