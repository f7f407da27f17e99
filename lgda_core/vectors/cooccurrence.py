"""Word vectors from a truncated SVD of how often words occur together.

It reads the corpus once, where word2vec needs several passes. The method follows Levy, Goldberg
and Dagan (2015), with a smooth logarithm and more weight on common words.
"""

from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from lgda_core.parquet import coded_batches
from lgda_core.progress import Progress
from lgda_core.text.vocabulary import FIRST_WORD, Vocabulary

_WINDOW = 2  # A wider one gives vectors of topics, which serve the network less well.
_CONTEXT_WORDS = 5_000  # Only the commonest words count as neighbours, which bounds the memory.
_COMMON_SHARE = 1e-3  # Words above this share of the tokens are thinned out, as in word2vec.
_CONTEXT_SMOOTHING = 0.75
# A rare word's row is mostly noise, and should say little about the axes.
_WEIGHT_BY_COUNT = 0.25


def factorise_cooccurrences(
    tokens: Path, counts: dict[str, int], dim: int, progress: Progress
) -> np.ndarray:
    """Give a vector for each word of `counts`, which lists the commonest first."""
    together = count_neighbours(tokens, counts, progress)
    vectors = np.zeros((len(counts), dim), dtype=np.float32)
    if together.nnz:
        rank = min(dim, *together.shape)
        words, strengths, _ = randomized_svd(associations(together), rank, n_iter=4, random_state=0)
        vectors[:, :rank] = normalize(words * np.sqrt(strengths))
    return vectors


def count_neighbours(tokens: Path, counts: dict[str, int], progress: Progress) -> sparse.csr_array:
    """Give (words, context words): how often the two are within a window, in one text."""
    vocabulary, generator = Vocabulary(list(counts)), np.random.default_rng(0)
    uses = np.array(list(counts.values()))
    chances = np.r_[np.zeros(FIRST_WORD), np.sqrt(_COMMON_SHARE * uses.sum() / uses)]
    shape = (len(counts), min(len(counts), _CONTEXT_WORDS))
    together, done = sparse.csr_array(shape, dtype=np.float32), 0
    for batch in coded_batches(tokens):
        ids, lengths = vocabulary.encode_column(batch)
        is_kept = generator.random(len(ids)) < chances[ids]
        rows = np.repeat(np.arange(len(lengths)), lengths)
        together += _count_pairs(ids[is_kept].astype(np.int64) - FIRST_WORD, rows[is_kept], shape)
        done += int(np.sum(ids >= FIRST_WORD))
        progress(done, int(uses.sum()), "")
    return together


def associations(together: sparse.csr_array) -> sparse.csr_array:
    """Turn counts into log(1 + observed / expected), and weight each word's row."""
    pairs, by_word = together.tocoo(), together.sum(axis=1)
    smoothed = together.sum(axis=0) ** _CONTEXT_SMOOTHING
    expected = by_word[pairs.row] * (smoothed / smoothed.sum())[pairs.col]
    values = np.log1p(pairs.data / expected) * by_word[pairs.row] ** _WEIGHT_BY_COUNT
    return sparse.csr_array((values, together.indices, together.indptr), shape=together.shape)


def _count_pairs(words: np.ndarray, rows: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    pairs, contexts = sparse.csr_array(shape, dtype=np.float32), shape[1]
    for distance in range(1, _WINDOW + 1):
        in_one_text = rows[distance:] == rows[:-distance]
        earlier, later = words[:-distance][in_one_text], words[distance:][in_one_text]
        word, neighbour = np.r_[earlier, later], np.r_[later, earlier]
        keys = (word * contexts + neighbour)[neighbour < contexts]
        distinct, times = np.unique(keys, return_counts=True)
        pairs += sparse.csr_array((times.astype(np.float32), np.divmod(distinct, contexts)), shape)
    return pairs
