"""The linear model on TF-IDF features."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from lgda_core.models.members.base import Member, TokenizedText, Weights
from lgda_core.models.sparse.linear import LONGEST_NGRAM, Linear, SparseLinear, TfIdf
from lgda_core.models.sparse.passages import PASSAGE_TOKENS, PassageFinder, PassageLinear
from lgda_core.models.weights import top_level, under
from lgda_core.text.ngrams import ngram_ids, ngrams_by_place


class LinearMember(Member):
    scorer: Linear | PassageLinear
    has_gradients = True

    def build(self, weights: Weights) -> Linear | PassageLinear:
        if finder := under("finder.", weights):
            reader = _build_linear(under("reader.", weights))
            return PassageLinear(finder=PassageFinder(**finder), reader=reader)
        self.ngram_kind = int(weights.get("hashed", 0))
        if self.ngram_kind:
            self.input_name = "ngrams"
        return _build_linear(weights)

    def encode(self, texts: Sequence[str], tokens: Sequence[Sequence[str]]) -> list[list[int]]:
        if not self.ngram_kind:
            return super().encode(texts, tokens)
        return [
            ngram_ids(text[: self.saved.settings.max_tokens], self.ngram_kind) for text in tokens
        ]

    @torch.no_grad()
    def evidence(self, text: TokenizedText, directions: Tensor, steps: int) -> np.ndarray:
        ids, linear, read = self.ids_of(text), self.scorer, slice(None)
        if isinstance(linear, PassageLinear):  # Words outside the passage count for nothing.
            start = int(linear.finder(ids)[1])
            linear, read = linear.reader, slice(start, start + PASSAGE_TOKENS)
        terms = _terms_by_place(linear, ids[:, read], directions)
        if self.ngram_kind:
            return _of_hashed_ngrams(terms, text.tokens, self.ngram_kind)
        weights = np.zeros((len(directions), ids.shape[1]))
        for length, of_length in enumerate(np.split(terms, LONGEST_NGRAM, axis=1), start=1):
            for word in range(length):
                # Only zeros wrap around.
                weights[:, read] += np.roll(of_length, word, axis=1) / length
        return weights


def _build_linear(weights: Weights) -> Linear:
    scorer = SparseLinear if "columns" in weights else Linear
    return scorer(tfidf=TfIdf(**under("tfidf.", weights)), **top_level(weights))


def _terms_by_place(linear: Linear, ids: Tensor, directions: Tensor) -> np.ndarray:
    """Share each n-gram's term of the logit equally among its occurrences."""
    (features,), (values,) = linear.tfidf(ids)
    value_of = torch.zeros_like(linear.tfidf.idf).index_add_(0, features, values)
    (placed,) = linear.tfidf.features_by_place(ids)
    distinct, which, counts = placed.unique(return_inverse=True, return_counts=True)
    shares = linear.terms(distinct, value_of[distinct], directions) / counts
    return shares[:, which].cpu().numpy()


def _of_hashed_ngrams(by_ngram: np.ndarray, tokens: list[str], kind: int) -> np.ndarray:
    """Share each n-gram's weight among its words."""
    words, pairs, parts = ngrams_by_place(tokens, kind)
    weights, of_pairs, of_parts = np.split(by_ngram, [len(words), len(words) + len(pairs)], axis=1)
    weights[:, : len(pairs)] += of_pairs / 2
    weights[:, 1 : len(pairs) + 1] += of_pairs / 2
    places = np.repeat(np.arange(len(parts)), list(map(len, parts)) or 0)
    return weights + [np.bincount(places, each, len(words)) for each in of_parts]


MEMBER = LinearMember
