"""Learn to find the passage that decides a document's label, by multiple-instance learning.

Each round chooses one passage of every document: the one most like those that the other documents
chose. A document's own words are left out of every count, or it would never change its choice.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from lgda_core.labels import Labelling, count_labels, one_hot
from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.models.sparse.passages import PassageFinder, cut_passages, distinct_words
from lgda_core.text.vocabulary import PADDING
from lgda_core.training.sparse.ngrams import inverse_frequency, sample_rows

_ROUNDS = 5
_MOST_TOKENS = 16_000_000  # This bounds the memory, to about 300 MB.
# A word's labels are judged as if so many further texts had it, with labels in the usual shares.
_PRIOR_TEXTS = 16
_NEGATIVES_A_DOCUMENT, _COST = 10, 0.4


@dataclass(frozen=True)
class _Document:
    words: np.ndarray  # Its distinct ids, in order.
    passages: sparse.csr_array  # (passages, words), with 1 where a passage has a word.

    @classmethod
    def of(cls, ids: torch.Tensor) -> Self:
        (by_passage,) = distinct_words(cut_passages(ids)).numpy()
        rows, places = np.nonzero(by_passage != PADDING)
        words, columns = np.unique(by_passage[rows, places], return_inverse=True)
        entries = (rows.astype(np.int32), columns.astype(np.int32))
        return cls(words, sparse.csr_array((np.ones(len(rows), np.float32), entries)))

    def passage(self, number: int) -> np.ndarray:
        start, end = self.passages.indptr[number : number + 2]
        return self.words[self.passages.indices[start:end]]

    def best_passage(self, word_scores: np.ndarray) -> int:
        return int(np.argmax(self.passages @ word_scores))


def fit_finder(texts: EncodedTexts, labelling: Labelling, vocabulary_size: int) -> PassageFinder:
    """The texts are the ids of a vocabulary's words."""
    rows = sample_rows(texts.lengths, _MOST_TOKENS)
    truth = one_hot([labelling[row] for row in rows], list(count_labels(labelling)))
    documents = [_Document.of(texts.gather(np.array([row]))) for row in rows]
    whole = _presence([each.words for each in documents], vocabulary_size)
    evidence = _label_evidence(whole, truth)
    chosen = [each.best_passage(own) for each, own in zip(documents, evidence, strict=True)]
    passages_with = np.zeros(vocabulary_size)
    for each in documents:
        passages_with[each.words] += each.passages.sum(axis=0)
    for _ in range(_ROUNDS):
        chosen = _choose_again(documents, chosen, truth, passages_with)
    return _fit_svm(documents, chosen, inverse_frequency(whole.sum(axis=0), len(rows)))


def _choose_again(
    documents: list[_Document], chosen: list[int], truth: np.ndarray, passages_with: np.ndarray
) -> list[int]:
    """Score words by how much commoner they are in the chosen passages than in all passages."""
    passages = list(map(_Document.passage, documents, chosen))
    presence = _presence(passages, len(passages_with))
    # A heading that every document has would attract them all. It speaks against a document's
    # label as often as for it, so its votes cancel out.
    votes = np.clip([own.sum() for own in _label_evidence(presence, truth)], -1, 1)
    counts = votes @ presence
    expected = (passages_with - 1) * counts.clip(min=0).sum() / passages_with.sum()
    choices = []
    for document, passage, vote in zip(documents, passages, votes, strict=True):
        in_others = counts[document.words]
        in_others[np.searchsorted(document.words, passage)] -= vote
        ratios = (1 + in_others.clip(min=0)) / (1 + expected[document.words])
        choices.append(document.best_passage(np.log(ratios)))
    return choices


def _label_evidence(presence: sparse.csr_array, truth: np.ndarray) -> list[np.ndarray]:
    """For each word of each text: how far the other texts with it favour this text's labels."""
    by_label, texts_with = (presence.T @ truth.astype(np.float32)).T, presence.sum(axis=0)
    shares = by_label.sum(axis=1, keepdims=True) / presence.nnz
    evidence = []
    for words, labels in zip(np.split(presence.indices, presence.indptr[1:-1]), truth, strict=True):
        found = by_label[np.ix_(labels, words)] - 1 + _PRIOR_TEXTS * shares[labels]
        expected = (texts_with[words] - 1 + _PRIOR_TEXTS) * shares[labels]
        evidence.append(np.log(found / expected).sum(axis=0))
    return evidence


def _fit_svm(documents: list[_Document], chosen: list[int], idf: np.ndarray) -> PassageFinder:
    """Tell the chosen passages from others, drawn at random, that do not overlap them."""
    generator, passages = np.random.default_rng(0), list(map(_Document.passage, documents, chosen))
    for document, own in zip(documents, chosen, strict=True):
        drawn = generator.integers(document.passages.shape[0], size=_NEGATIVES_A_DOCUMENT)
        passages += [document.passage(number) for number in drawn if abs(number - own) > 1]
    weight = np.zeros(len(idf))
    if len(passages) > len(chosen):  # Otherwise the texts are too short to have other passages.
        matrix = normalize(_presence(passages, len(idf)) * idf)
        svm = LinearSVC(C=_COST, dual=True, tol=0.1, class_weight="balanced", random_state=0)
        weight = svm.fit(matrix, np.arange(len(passages)) < len(chosen)).coef_[0]
    idf[PADDING] = 0
    return PassageFinder(idf=torch.from_numpy(idf).float(), weight=torch.from_numpy(weight).float())


def _presence(texts: list[np.ndarray], vocabulary_size: int) -> sparse.csr_array:
    """Give (texts, words), from each text's distinct ids."""
    words = np.concatenate(texts, dtype=np.int32)
    ends = np.cumsum([0, *map(len, texts)], dtype=np.int32)
    entries = (np.ones(len(words), np.float32), words, ends)
    return sparse.csr_array(entries, shape=(len(texts), vocabulary_size))


def best_passages(finder: PassageFinder, texts: EncodedTexts) -> EncodedTexts:
    passages = (finder(texts.gather(np.array([row])))[0] for row in range(len(texts)))
    return EncodedTexts.from_lists([ids[ids != PADDING].tolist() for ids in passages], texts.device)
