"""Fit the linear model, which runs on the CPU whatever the device."""

from collections.abc import Iterable
from dataclasses import replace

import torch

from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.settings.schema import MAX_TOKENS_READ
from lgda_core.stage_reports import MemberReport
from lgda_core.text.ngrams import ngram_ids
from lgda_core.training.job import FitJob
from lgda_core.training.sparse.linear import fit_linear
from lgda_core.training.split import Split

_WITHOUT_LABELS = MemberReport(c=1.0, ordered=False)


def fit(job: FitJob) -> MemberReport:
    job, data = replace(job, device=torch.device("cpu")), job.data
    if data.settings.auto.characters:
        return _fit_on_ngrams(job)
    train, validation = job.encode(data.train), job.encode(data.validation)
    rows = (train, data.train.labels, validation, job.holdout())
    model, report = fit_linear(*rows, job.progress, job.first_fold, deadline=job.deadline)
    job.save(model, validation)
    return report


def _fit_on_ngrams(job: FitJob) -> MemberReport:
    """With few rows, each label's own words are one more, and so is each of a teacher's guesses."""
    data, guesses = job.data, job.read_guesses()

    def encode(texts: Iterable[list[str]]) -> EncodedTexts:
        ids = [ngram_ids(tokens[:MAX_TOKENS_READ]) for tokens in texts]
        return EncodedTexts.from_lists(ids, job.device)

    texts = _token_lists(data.train) + data.tokenizer.tokenize(data.label_texts())
    labels = [*data.train.labels, *([label] for label in data.label_counts)]
    if guesses and data.unlabelled:
        texts, labels = texts + _token_lists(data.unlabelled), labels + guesses
    validation = encode(_token_lists(data.validation))
    chosen = job.first_fold if data.dataset.is_labelled else _WITHOUT_LABELS
    rows = (encode(texts), labels, validation, job.holdout())
    model, report = fit_linear(*rows, job.progress, chosen, hashed=True, deadline=job.deadline)
    job.save(model, validation)
    if guesses:
        report["guessed_rows"] = len(guesses)
    return report


def _token_lists(split: Split) -> list[list[str]]:
    return [tokens for batch in split.tokens() for tokens in batch.to_pylist()]
