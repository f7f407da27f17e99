"""The n-grams that the linear model reads, and texts as a sparse matrix of them.

Pairs and triples lower the log loss by 4 to 7%. On large corpora, character n-grams would add
little, at five times the time.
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
from lgda_core.text.ngrams import FIRST_WORD_ID

# Each further word scales an n-gram by this. Long ones are many, and would drown the words.
_WEIGHT_OF_LENGTH = 0.6
_WEIGHT_OF_CHARACTERS = 0.5


def fit_tfidf(
    texts: EncodedTexts,
    rows: np.ndarray,
    most_features: int,
    *,
    only_words: bool = False,
    fewest_texts: int = 2,
) -> TfIdf:
    """Keep the n-grams that occur in the most of these rows."""
    keys, counts = _count_texts(texts, rows, only_words, fewest_texts)
    if not len(keys):
        keys, counts = _count_texts(texts, rows, only_words, fewest_texts=1)
    kept = np.sort(np.argsort(-counts, kind="stable")[:most_features])
    keys, counts = keys[kept], counts[kept]
    further_words = np.searchsorted([ID_LIMIT, ID_LIMIT**2], keys, side="right")
    idf = (1 + np.log((1 + len(rows)) / (1 + counts))) * _WEIGHT_OF_LENGTH**further_words
    return TfIdf(
        keys=torch.from_numpy(np.insert(keys, 0, NO_NGRAM)),
        idf=torch.from_numpy(np.insert(idf, 0, 0)).float(),
    )


def fit_hashed_tfidf(texts: EncodedTexts, rows: np.ndarray, most_features: int) -> TfIdf:
    """Each id is an n-gram already. The rows are few, so even one that occurs once is kept."""
    tfidf = fit_tfidf(texts, rows, most_features, only_words=True, fewest_texts=1)
    tfidf.idf[tfidf.keys < FIRST_WORD_ID] *= _WEIGHT_OF_CHARACTERS
    return tfidf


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
    texts: EncodedTexts, rows: np.ndarray, only_words: bool, fewest_texts: int
) -> tuple[np.ndarray, np.ndarray]:
    """Give the n-grams that are in enough of the rows, and in how many."""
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
    return found[firsts[counts >= fewest_texts]], counts[counts >= fewest_texts]
