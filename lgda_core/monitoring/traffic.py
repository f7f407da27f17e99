"""A model's answers to a stream of texts: totals over all of them, and a sample in full."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from lgda_core.dataset.redacting import PageRedactor
from lgda_core.errors import InputError
from lgda_core.prediction.answers import Answers
from lgda_core.prediction.classifier import Predictor
from lgda_core.progress import Progress, no_progress

_SAMPLE, _TEXTS_AT_ONCE = 5_000, 2_000
_DIMENSIONS = 100


@dataclass(frozen=True)
class Sample:
    texts: list[str]
    tokens: list[list[str]]
    answers: Answers

    @classmethod
    def of(cls, model: Predictor, texts: list[str]) -> Self:
        texts, tokens = model.read(texts)
        answers = model.answer(texts, tokens, with_vectors=True)
        return cls(texts, [each[: model.card.model.max_tokens] for each in tokens], answers)

    def take(self, rows: np.ndarray) -> "Sample":
        texts, tokens = [self.texts[row] for row in rows], [self.tokens[row] for row in rows]
        return Sample(texts, tokens, self.answers.take(rows))

    def redacted(self, model: Predictor, redactor: PageRedactor) -> "Sample":
        """Give the same answers, with texts and tokens that a page may show."""
        texts = list(map(redactor, self.texts))
        if texts == self.texts:
            return self
        tokens = [each[: model.card.model.max_tokens] for each in model.tokenizer.tokenize(texts)]
        return Sample(texts, tokens, self.answers)

    def vectors(self) -> np.ndarray:
        """Give a unit vector for each text: the encoder's embedding, or else reduced TF-IDF."""
        if self.answers.vectors is not None:
            return self.answers.vectors
        words = TfidfVectorizer(analyzer=lambda tokens: tokens or [""], sublinear_tf=True)
        matrix = words.fit_transform(self.tokens)
        if min(matrix.shape) <= _DIMENSIONS:
            return matrix.toarray()
        return normalize(TruncatedSVD(_DIMENSIONS, random_state=0).fit_transform(matrix))


@dataclass(frozen=True)
class Traffic:
    """Blank texts count in `rows` and `unfamiliar` alone."""

    rows: int
    blank: int
    unfamiliar: int
    mean_confidence: float
    predicted: dict[str, int]
    sample: Sample  # As the model read it. Quote only from `shown`.
    shown: Sample


def read_traffic(
    model: Predictor,
    texts: Iterable[str],
    rows: int,
    progress: Progress = no_progress,
    redact: Sequence[str] = ("all",),
) -> Traffic:
    """`rows` is the number of texts. Memory does not grow with it."""
    is_sampled = np.random.default_rng(0).permutation(rows) < _SAMPLE
    predicted = np.zeros(len(model.labels), dtype=int)
    kept: list[Sample] = []
    answered, unfamiliar, confidence = 0, 0, 0.0
    numbered = ((row, text) for row, text in enumerate(texts) if text.strip())
    while batch := list(islice(numbered, _TEXTS_AT_ONCE)):
        own = Sample.of(model, [text for _, text in batch])
        answers = own.answers
        answered += len(batch)
        predicted += answers.given(len(predicted)).label_sizes
        unfamiliar += int(answers.is_unfamiliar.sum())
        confidence += float(answers.confidence.sum())
        places = np.flatnonzero(is_sampled[[row for row, _ in batch]])
        kept.append(own.take(places))
        progress(batch[-1][0] + 1, rows, "")
    if not any(each.texts for each in kept):
        raise InputError("Every text is blank. Choose the text column with --text.")
    sample = Sample(
        [text for each in kept for text in each.texts],
        [tokens for each in kept for tokens in each.tokens],
        Answers.join([each.answers for each in kept]),
    )
    by_label, blank = dict(zip(model.labels, predicted.tolist(), strict=True)), rows - answered
    shown = sample.redacted(model, PageRedactor(model.card.redact, redact))
    return Traffic(rows, blank, unfamiliar + blank, confidence / answered, by_label, sample, shown)
