"""The n-grams that the linear model reads, and texts as a sparse matrix of them.

Pairs and triples lower the log loss by 4 to 7%.
"""

import numpy as np
import torch
from scipy import sparse

from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.models.sparse.linear import (
    ID_LIMIT,
    LONGEST_NGRAM,
    NO_NGRAM,
    TOKENS_AT_ONCE,
    TfIdf,
    ngram_keys,
)
from lgda_core.text.ngrams import FOR_DOCUMENTS, FOR_FEW_ROWS, KINDS

# Each further word scales an n-gram by this. Long ones are many, and would drown the words.
_WEIGHT_OF_LENGTH = 0.6
# The weights of character n-grams and of pairs, beside 1 for a word, where they are not 1 and the
# above. In a document they stand for the opening, which tells more than the rest.
_WEIGHTS_BY_KIND = {FOR_FEW_ROWS: (0.5, 1.0), FOR_DOCUMENTS: (1.5, 1.5)}
_ALL_KEYS = 2**63 - 1


def fit_tfidf(
    texts: EncodedTexts, rows: np.ndarray, most_features: int, *, only_words: bool = False
) -> TfIdf:
    """Keep the n-grams that occur in the most of these rows."""
    keys, counts = _count_texts(texts, rows, only_words, once_below=0)
    if not len(keys):
        keys, counts = _count_texts(texts, rows, only_words, once_below=_ALL_KEYS)
    further_words = np.searchsorted([ID_LIMIT, ID_LIMIT**2], keys, side="right")
    idf = inverse_frequency(counts, len(rows)) * _WEIGHT_OF_LENGTH**further_words
    return _commonest(keys, idf, counts, most_features)


def fit_features(texts: EncodedTexts, rows: np.ndarray, most_features: int, kind: int) -> TfIdf:
    """With a `kind`, each id is a hashed n-gram already, and only a pair need occur twice."""
    if not kind:
        return fit_tfidf(texts, rows, most_features)
    first_word, first_pair = KINDS[kind].buckets, KINDS[kind].pairs_from
    once_below = _ALL_KEYS if kind == FOR_FEW_ROWS else first_pair
    keys, counts = _count_texts(texts, rows, True, once_below)
    weights = _WEIGHTS_BY_KIND.get(kind, (1.0, _WEIGHT_OF_LENGTH))
    scales = np.select([keys < first_word, keys >= first_pair], weights, default=1.0)
    tfidf = _commonest(keys, inverse_frequency(counts, len(rows)) * scales, counts, most_features)
    tfidf.ids_are_keys = True
    return tfidf


def sample_rows(lengths: np.ndarray, tokens: int) -> np.ndarray:
    """Draw rows that hold up to so many tokens in all, and at least one."""
    shuffled = np.random.default_rng(0).permutation(len(lengths))
    return np.sort(shuffled[: max(1, np.count_nonzero(lengths[shuffled].cumsum() <= tokens))])


def inverse_frequency(counts: np.ndarray, rows: int) -> np.ndarray:
    return 1 + np.log((1 + rows) / (1 + counts))


def _commonest(keys: np.ndarray, idf: np.ndarray, counts: np.ndarray, most: int) -> TfIdf:
    kept = np.sort(np.argsort(-counts, kind="stable")[:most])
    return TfIdf(
        keys=torch.from_numpy(np.insert(keys[kept], 0, NO_NGRAM)),
        idf=torch.from_numpy(np.insert(idf[kept], 0, 0)).float(),
    )


def to_matrix(tfidf: TfIdf, texts: EncodedTexts, rows: np.ndarray) -> sparse.csr_array:
    """Give (rows, features), in the order of `rows`."""
    # Two large arrays, as the memory of many small blocks would not go back to the system.
    most = LONGEST_NGRAM * texts.lengths[rows].sum()
    values, features = np.empty(most, dtype=np.float32), np.empty(most, dtype=np.int32)
    order, ends, size = [], [np.zeros(1, dtype=np.int32)], 0
    for batch, ids in texts.take(rows).batches(TOKENS_AT_ONCE):
        own_values, own_features, starts = tfidf.sparse_rows(ids)
        end = size + len(own_values)
        values[size:end], features[size:end] = own_values, own_features
        order.append(batch)
        ends.append(size + starts[1:])
        size = end
    entries = (values[:size], features[:size], np.concatenate(ends))
    by_length = sparse.csr_array(entries, shape=(len(rows), len(tfidf.keys)))
    return by_length[np.argsort(np.concatenate(order))]


def _count_texts(
    texts: EncodedTexts, rows: np.ndarray, only_words: bool, once_below: int
) -> tuple[np.ndarray, np.ndarray]:
    """Give the n-grams that are in two rows or more, and in how many. Low keys need only one."""
    # One array, sorted in place: np.unique would need three times the memory.
    found, size = np.empty(LONGEST_NGRAM * texts.lengths[rows].sum(), dtype=np.int64), 0
    for _, ids in texts.take(rows).batches(TOKENS_AT_ONCE):
        keys = np.sort((ids.long() if only_words else ngram_keys(ids)).numpy(), axis=1)
        distinct = keys[np.diff(keys, axis=1, prepend=NO_NGRAM) != 0]
        found[size : size + len(distinct)] = distinct
        size += len(distinct)
    found = found[:size]
    found.sort()
    firsts = np.flatnonzero(np.r_[True, found[1:] != found[:-1]])
    counts = np.diff(firsts, append=size)
    is_kept = counts > 1
    is_kept[: np.searchsorted(firsts, np.searchsorted(found, once_below))] = True
    return found[firsts[is_kept]], counts[is_kept]
