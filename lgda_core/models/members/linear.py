"""The linear model on TF-IDF features."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from lgda_core.models.members.base import Member, TokenizedText, Weights
from lgda_core.models.sparse.linear import LONGEST_NGRAM, Linear, SparseLinear, TfIdf
from lgda_core.models.weights import top_level, under
from lgda_core.text.ngrams import ngram_ids, ngrams_by_place


class LinearMember(Member):
    scorer: Linear
    has_gradients = True

    def build(self, weights: Weights) -> Linear:
        self.ngram_kind = int(weights.get("hashed", 0))
        if self.ngram_kind:
            self.input_name = "ngrams"
        scorer = SparseLinear if "columns" in weights else Linear
        return scorer(tfidf=TfIdf(**under("tfidf.", weights)), **top_level(weights))

    def encode(self, texts: Sequence[str], tokens: Sequence[Sequence[str]]) -> list[list[int]]:
        if not self.ngram_kind:
            return super().encode(texts, tokens)
        return [
            ngram_ids(text[: self.saved.settings.max_tokens], self.ngram_kind) for text in tokens
        ]

    @torch.no_grad()
    def evidence(self, text: TokenizedText, directions: Tensor, steps: int) -> np.ndarray:
        """Share each n-gram's term of the logit equally among its occurrences and their words."""
        ids, tfidf = self.ids_of(text), self.scorer.tfidf
        (features,), (values,) = tfidf(ids)
        value_of = torch.zeros_like(tfidf.idf).index_add_(0, features, values)
        (placed,) = tfidf.features_by_place(ids)
        distinct, which, counts = placed.unique(return_inverse=True, return_counts=True)
        shares = self.scorer.terms(distinct, value_of[distinct], directions) / counts
        terms = shares[:, which].cpu().numpy()
        if self.ngram_kind:
            return _by_token(terms, text.tokens, self.ngram_kind)
        weights = np.zeros((len(directions), ids.shape[1]))
        for length, of_length in enumerate(np.split(terms, LONGEST_NGRAM, axis=1), start=1):
            for word in range(length):
                weights += np.roll(of_length, word, axis=1) / length  # Only zeros wrap around.
        return weights


def _by_token(by_ngram: np.ndarray, tokens: list[str], kind: int) -> np.ndarray:
    words, pairs, parts = ngrams_by_place(tokens, kind)
    weights, of_pairs, of_parts = np.split(by_ngram, [len(words), len(words) + len(pairs)], axis=1)
    weights[:, : len(pairs)] += of_pairs / 2
    weights[:, 1 : len(pairs) + 1] += of_pairs / 2
    places = np.repeat(np.arange(len(parts)), list(map(len, parts)) or 0)
    return weights + [np.bincount(places, each, len(words)) for each in of_parts]


MEMBER = LinearMember
